noinst_LIBRARIES += x25sim/libx25sim.a
x25sim_libx25sim_a_SOURCES = \
	x25sim/buffer.c x25sim/buffer.h x25sim/capture.c x25sim/capture.h \
	x25sim/circuit.c x25sim/circuit.h x25sim/clock.c x25sim/clock.h x25sim/dte.c x25sim/dte.h \
	x25sim/event.c x25sim/event.h x25sim/frame.c x25sim/frame.h x25sim/internal.h \
	x25sim/lapb.c x25sim/lapb.h x25sim/line.c x25sim/list.h x25sim/map.c x25sim/map.h \
	x25sim/network.c x25sim/network.h x25sim/packet.c x25sim/packet.h x25sim/port.c \
	x25sim/random.c x25sim/random.h x25sim/route.c x25sim/station.c x25sim/switch.c \
	x25sim/timing.c
