noinst_LIBRARIES += x25sim/libx25sim.a
x25sim_libx25sim_a_SOURCES = \
	x25sim/buffer.c x25sim/buffer.h x25sim/capture.c x25sim/capture.h \
	x25sim/circuit.c x25sim/circuit.h x25sim/clock.c x25sim/clock.h x25sim/dte.c x25sim/dte.h \
	x25sim/event.c x25sim/event.h x25sim/flow.c x25sim/frame.c x25sim/frame.h x25sim/internal.h \
	x25sim/lapb.c x25sim/lapb.h x25sim/leg.h x25sim/line.c x25sim/list.h x25sim/map.c x25sim/map.h \
	x25sim/network.c x25sim/network.h x25sim/packet.c x25sim/packet.h x25sim/port.c \
	x25sim/random.c x25sim/random.h x25sim/relief.c x25sim/route.c x25sim/station.c x25sim/switch.c \
	x25sim/timing.c

check_LIBRARIES += tests/unit/libx25rig.a
tests_unit_libx25rig_a_SOURCES = tests/unit/x25-rig.c tests/unit/x25-rig.h
X25_TEST_LIBS = tests/unit/libx25rig.a x25sim/libx25sim.a $(UNIT_LIBS)

check_PROGRAMS += tests/unit/test-x25-lapb tests/unit/test-x25-packets \
	tests/unit/test-x25-network tests/unit/test-x25-routes tests/unit/test-x25-properties
tests_unit_test_x25_lapb_SOURCES = tests/unit/test-x25-lapb.c
tests_unit_test_x25_lapb_LDADD = $(X25_TEST_LIBS)
tests_unit_test_x25_packets_SOURCES = tests/unit/test-x25-packets.c
tests_unit_test_x25_packets_LDADD = $(X25_TEST_LIBS)
tests_unit_test_x25_network_SOURCES = tests/unit/test-x25-network.c
tests_unit_test_x25_network_LDADD = $(X25_TEST_LIBS)
tests_unit_test_x25_properties_SOURCES = tests/unit/test-x25-properties.c
tests_unit_test_x25_properties_LDADD = $(X25_TEST_LIBS)
tests_unit_test_x25_routes_SOURCES = tests/unit/test-x25-routes.c
tests_unit_test_x25_routes_LDADD = $(X25_TEST_LIBS)
