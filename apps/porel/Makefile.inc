bin_PROGRAMS += bin/porel bin/simulador

bin_porel_SOURCES = apps/porel/main.c apps/porel/workloads.c \
	apps/porel/build.c apps/porel/build.h \
	apps/porel/view.c apps/porel/view.h \
	apps/porel/command.c apps/porel/command.h \
	apps/porel/job.c apps/porel/job-run.c apps/porel/job.h \
	apps/porel/simulate.c apps/porel/simulate.h
bin_porel_LDFLAGS = $(SIM_LINK_FLAGS)
bin_porel_LDADD = apps/pubsub/libplan.a \
	apps/names/libplan.a \
	apps/clearinghouse/libplan.a \
	apps/common/libcommon.a $(SIM_LIBS)

bin_simulador_SOURCES = apps/porel/simulador.c
bin_simulador_LDADD = $(GLIB_LIBS)
