PROGRAMS = client server
CFLAGS = -Wall -Wextra
POREL = @POREL@

.PHONY: all run sweep report clean

all: $(PROGRAMS)

# This makes both forms: NAME for a process, NAME.so for a fiber.
$(PROGRAMS): %: %.c
	$(POREL) build -o $@ $< $(CFLAGS)

run: all
	$(POREL) run project.scenario

sweep: all
	$(POREL) sweep --seeds 1..200 run project.scenario --host fiber

report: all
	$(POREL) run project.scenario --report run.html

clean:
	rm -f $(PROGRAMS) $(PROGRAMS:=.so) run.html
