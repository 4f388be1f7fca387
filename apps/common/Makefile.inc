# What the bundled applications share.  The command links it too, for the plans' command reader.

noinst_LIBRARIES += apps/common/libcommon.a
apps_common_libcommon_a_SOURCES = apps/common/plan.h \
	apps/common/commands.c apps/common/commands.h \
	apps/common/link.c apps/common/link.h
