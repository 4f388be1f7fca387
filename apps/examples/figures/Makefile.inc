figuresdir = $(examplesdir)/figures

FIGURES = 02-lost-message 03-lost-ack 04-connect 05-connect-overlap 06-connect-local \
	07-transmit 08-await 09-transmit-file 10-await-file 11-transmit-local 12-await-local \
	13-transmit-file-local 14-await-file-local 15-disconnect 16-disconnect-overlap \
	17-disconnect-local

figures_DATA = $(FIGURES:%=examples/figures/%.scenario) examples/figures/steps.c
EXTRA_DIST += $(FIGURES:%=apps/examples/figures/%.scenario)
CLEANFILES += $(figures_DATA)

figures_PROGRAMS = examples/figures/steps examples/figures/steps.so
examples_figures_steps_SOURCES = apps/examples/figures/steps.c
examples_figures_steps_LDADD = $(CLIENT_LIBS)
examples_figures_steps_so_SOURCES = apps/examples/figures/steps.c
examples_figures_steps_so_LDFLAGS = $(MODULE_FLAGS)
