commitdir = $(examplesdir)/commit
commit_DATA = examples/commit/commit.h examples/commit/coordinator.c examples/commit/hasty.c \
	examples/commit/participant.c examples/commit/teller.c \
	examples/commit/commit.scenario examples/commit/hasty.scenario examples/commit/crashes.faults
commit_SCRIPTS = examples/commit/check-atomicity
commit_PROGRAMS =
CLEANFILES += $(commit_DATA) $(commit_SCRIPTS)
EXTRA_DIST += apps/examples/commit/commit.h apps/examples/commit/commit.scenario \
	apps/examples/commit/crashes.faults apps/examples/commit/check-atomicity

examples/commit/commit.h: apps/examples/commit/commit.h
	$(COPY)
examples/commit/crashes.faults: apps/examples/commit/crashes.faults
	$(COPY)
examples/commit/check-atomicity: apps/examples/commit/check-atomicity
	$(COPY) && chmod +x $@

# The tutorial's bug: the coordinator with two lines exchanged.
examples/commit/hasty.c: apps/examples/commit/coordinator.c examples/commit/commit.h
	$(AM_V_GEN)sed '/journal_write (tno, decision)/{h;d;}; /announce (tno, decision)/G' $< >$@
examples/commit/hasty.scenario: apps/examples/commit/commit.scenario
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed 's|\./coordinator|./hasty|; s|commit\.scenario|$(@F)|' $< >$@

commit_PROGRAMS += examples/commit/hasty examples/commit/hasty.so
nodist_examples_commit_hasty_SOURCES = examples/commit/hasty.c
examples_commit_hasty_LDADD = $(CLIENT_LIBS)
nodist_examples_commit_hasty_so_SOURCES = examples/commit/hasty.c
examples_commit_hasty_so_LDFLAGS = $(MODULE_FLAGS)

commit_PROGRAMS += examples/commit/coordinator examples/commit/coordinator.so
examples_commit_coordinator_SOURCES = apps/examples/commit/coordinator.c
examples_commit_coordinator_LDADD = $(CLIENT_LIBS)
examples_commit_coordinator_so_SOURCES = apps/examples/commit/coordinator.c
examples_commit_coordinator_so_LDFLAGS = $(MODULE_FLAGS)

commit_PROGRAMS += examples/commit/participant examples/commit/participant.so
examples_commit_participant_SOURCES = apps/examples/commit/participant.c
examples_commit_participant_LDADD = $(CLIENT_LIBS)
examples_commit_participant_so_SOURCES = apps/examples/commit/participant.c
examples_commit_participant_so_LDFLAGS = $(MODULE_FLAGS)

commit_PROGRAMS += examples/commit/teller examples/commit/teller.so
examples_commit_teller_SOURCES = apps/examples/commit/teller.c
examples_commit_teller_LDADD = $(CLIENT_LIBS)
examples_commit_teller_so_SOURCES = apps/examples/commit/teller.c
examples_commit_teller_so_LDFLAGS = $(MODULE_FLAGS)
