/* A hierarchical timing wheel.  A timer's level is the highest base-64 digit in which its time
 * differs from now, and its bucket is that digit.  So setting and cancelling take constant time,
 * and the timers of one instant are always in one bucket, in the order they were set. */
#include "x25sim/clock.h"

#define DIGIT_BITS 6
#define DIGITS (1 << DIGIT_BITS)
#define LEVELS 11

struct SimClock
{
  SimTime now;
  /* Bits for the levels and buckets in use.  Cancelling leaves them set. */
  guint levels;
  guint64 used[LEVELS];
  SimLink due; /* the timers of now */
  SimLink buckets[LEVELS][DIGITS];
};

SimClock *
sim_clock_new (void)
{
  SimClock *self = g_new0 (SimClock, 1);

  sim_list_init (&self->due);
  for (guint level = 0; level < LEVELS; level++)
    for (guint digit = 0; digit < DIGITS; digit++)
      sim_list_init (&self->buckets[level][digit]);
  return self;
}

void
sim_clock_free (SimClock *self)
{
  g_free (self);
}

SimTime
sim_clock_now (const SimClock *self)
{
  return self->now;
}

void
sim_timer_init (SimTimer *timer, SimTimerFunc func, gpointer data)
{
  *timer = (SimTimer){ .at = SIM_NEVER, .func = func, .data = data };
}

static inline SimTimer *
timer_of (SimLink *link)
{
  return SIM_LINK_OWNER (link, SimTimer, link);
}

static inline void
place (SimClock *self, SimTimer *timer)
{
  if (timer->at <= self->now)
    {
      sim_list_append (&self->due, &timer->link);
      return;
    }

  const guint level = (guint) (63 - __builtin_clzll (timer->at ^ self->now)) / DIGIT_BITS;
  const guint digit = (timer->at >> (level * DIGIT_BITS)) & (DIGITS - 1);

  self->levels |= 1U << level;
  self->used[level] |= G_GUINT64_CONSTANT (1) << digit;
  sim_list_append (&self->buckets[level][digit], &timer->link);
}

void
sim_clock_set (SimClock *self, SimTimer *timer, SimTime at)
{
  sim_link_remove (&timer->link);
  timer->at = at;
  if (at != SIM_NEVER)
    place (self, timer);
}

static SimTime
earliest (SimLink *bucket)
{
  SimTime at = SIM_NEVER;

  for (SimLink *link = bucket->next; link != bucket; link = link->next)
    at = MIN (at, timer_of (link)->at);
  return at;
}

/* Moves time to the earliest timer, and spreads its bucket over the levels below. */
static gboolean
advance (SimClock *self, SimTime limit)
{
  while (self->levels != 0)
    {
      const guint level = __builtin_ctz (self->levels);
      SimLink *bucket = &self->buckets[level][__builtin_ctzll (self->used[level])];
      const SimTime at = earliest (bucket);

      if (at != SIM_NEVER && at > limit)
        return FALSE;
      self->used[level] &= self->used[level] - 1;
      if (self->used[level] == 0)
        self->levels &= self->levels - 1;
      if (at == SIM_NEVER)
        continue;

      self->now = at;
      for (SimLink *link = bucket->next, *next; link != bucket; link = next)
        {
          next = link->next;
          place (self, timer_of (link));
        }
      sim_list_init (bucket);
      return TRUE;
    }
  return FALSE;
}

gboolean
sim_clock_step (SimClock *self, SimTime limit)
{
  if (sim_list_is_empty (&self->due) ? !advance (self, limit) : self->now > limit)
    return FALSE;

  while (!sim_list_is_empty (&self->due))
    {
      SimTimer *timer = timer_of (self->due.next);

      sim_link_remove (&timer->link);
      timer->at = SIM_NEVER;
      timer->func (timer->data);
    }
  return TRUE;
}
