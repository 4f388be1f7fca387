noinst_LIBRARIES += apps/pubsub/libplan.a
apps_pubsub_libplan_a_SOURCES = apps/pubsub/plan.c apps/pubsub/plan.h \
	apps/pubsub/script.c apps/pubsub/script.h

examples_DATA += examples/handout.txt
EXTRA_DIST += apps/pubsub/handout.txt
examples/handout.txt: apps/pubsub/handout.txt
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $< >$@
