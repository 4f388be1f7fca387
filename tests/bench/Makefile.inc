check_PROGRAMS += tests/bench/traffic tests/bench/traffic.so
tests_bench_traffic_SOURCES = tests/bench/traffic.c
tests_bench_traffic_LDADD = $(CLIENT_LIBS)
tests_bench_traffic_so_SOURCES = tests/bench/traffic.c
tests_bench_traffic_so_LDFLAGS = $(MODULE_FLAGS)

EXTRA_PROGRAMS += tests/bench/peer-futex
tests_bench_peer_futex_SOURCES = tests/bench/peer-futex.c

# Only `make bench` needs C++ and the peers, so configure does not look for them.
PEERS = tests/bench/peer-futex tests/bench/peer-simgrid tests/bench/peer-ns3
CLEANFILES += $(PEERS)
peer_libs_simgrid = -lsimgrid
peer_libs_ns3 = -lns3-point-to-point -lns3-internet -lns3-network -lns3-core

tests/bench/peer-%: tests/bench/peer-%.cc
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CXX) -std=c++17 -O2 -o $@ $< $(peer_libs_$*)

# BENCH names some of bench_*.py, as in `make bench BENCH=peers`.
BENCH = *

.PHONY: bench
bench: all $(check_PROGRAMS) $(PEERS)
	@for script in $(srcdir)/tests/bench/bench_$(BENCH).py; do \
	  echo "== $${script##*/}"; \
	  POREL_BUILD='$(abs_builddir)' PYTHONPATH='$(abs_srcdir)/tests:$(abs_srcdir)/tests/system' \
	    $(PYTHON) -B "$$script" || exit; \
	done
