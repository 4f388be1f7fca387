noinst_LIBRARIES += cs/linux/libkernel.a
cs_linux_libkernel_a_SOURCES = \
	cs/linux/addresses.h cs/linux/machine.h cs/linux/program-kind.h cs/linux/wire.h \
	cs/linux/kernel/kernel.h cs/linux/kernel/private.h \
	cs/linux/kernel/describe.c \
	cs/linux/kernel/files.c \
	cs/linux/kernel/hints.c \
	cs/linux/kernel/job.c \
	cs/linux/kernel/machine.c \
	cs/linux/kernel/netlink.c \
	cs/linux/kernel/options.c \
	cs/linux/kernel/poll.c \
	cs/linux/kernel/ports.c \
	cs/linux/kernel/processes.c \
	cs/linux/kernel/requests.c \
	cs/linux/kernel/signals.c \
	cs/linux/kernel/sockets.c cs/linux/kernel/sockets.h \
	cs/linux/kernel/tcp-stream.c \
	cs/linux/kernel/tcp.c \
	cs/linux/kernel/threads.c \
	cs/linux/kernel/timers.c \
	cs/linux/kernel/udp.c \
	cs/linux/kernel/waits.c

if HAVE_SHIM
SHIM = libexec/porel/shim.so
pkglibexec_PROGRAMS += libexec/porel/shim.so
endif

# The files that every hand-over uses come first, so that it touches few pages.
libexec_porel_shim_so_SOURCES = \
	cs/linux/shim/x86-64.c \
	cs/linux/shim/calls.c \
	cs/linux/shim/channel.c \
	cs/linux/shim/counter.c \
	cs/linux/shim/pacing.c \
	cs/linux/shim/disk.c cs/linux/shim/disk.h \
	cs/linux/shim/threads.c \
	cs/linux/shim/start.c \
	cs/linux/disk/call.c \
	cs/linux/disk/history-use.c \
	cs/linux/disk/listing.c \
	cs/linux/shim/processor.h cs/linux/shim/shim.h \
	cs/linux/shim/descriptors.c cs/linux/shim/descriptors.h \
	cs/linux/shim/epoll.c \
	cs/linux/shim/exec.c \
	cs/linux/shim/files.c \
	cs/linux/shim/hints.c \
	cs/linux/shim/images.c cs/linux/shim/images.h \
	cs/linux/shim/interfaces.c \
	cs/linux/shim/local.c \
	cs/linux/shim/locks.c \
	cs/linux/shim/machine.c \
	cs/linux/shim/poll.c \
	cs/linux/shim/proc.c \
	cs/linux/shim/processes.c \
	cs/linux/shim/signals.c \
	cs/linux/shim/sockets.c \
	cs/linux/shim/text.c \
	cs/linux/shim/time.c \
	cs/linux/shim/timers.c \
	cs/linux/shim/transfer.c \
	cs/linux/shim/unix.c
# The shim runs inside the C library and the sanitizers, so it can use neither.  It must also leave
# the program's vector registers alone.  The user's flags come later, and might undo these.
SHIM_FLAGS = -ffreestanding -fno-stack-protector -fno-sanitize=all -fno-lto -mgeneral-regs-only \
	-fvisibility=hidden -fcf-protection=none -U_FORTIFY_SOURCE
cs/linux/%.o: SHIM_OBJECT = $(findstring shim_so-,$@)
cs/linux/%.o: override CFLAGS += $(if $(SHIM_OBJECT),$(SHIM_FLAGS))
libexec_porel_shim_so_CFLAGS = -std=c11 -fPIC $(WARNING_CFLAGS)
libexec_porel_shim_so_LINK = $(CC) -shared -nostdlib -Wl,-z,initfirst,-z,now,-Bsymbolic \
	-Wl,-z,noseparate-code,-z,norelro -o $@

check_PROGRAMS += tests/programs/probe-threads
tests_programs_probe_threads_SOURCES = tests/programs/probe-threads.c
EXTRA_DIST += tests/linux
