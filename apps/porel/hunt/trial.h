/* One run in a process of its own, and what is learnt from it. */
#pragma once

#include "apps/porel/hunt/measures.h"
#include "apps/porel/hunt/steps.h"
#include "apps/porel/job.h"

/* What a trial brings back besides its outcome.  Zero asks for nothing. */
typedef struct
{
  gboolean check_only;            /* run nothing, and only see whether the programs can be run */
  gboolean missing_program_fails; /* one that cannot is a failure, not a refusal */
  guint64 probe_steps;            /* the limit of a Probe */
  gboolean measures;
  gboolean fired;
  gboolean injected; /* among those that fired, the faults from cs_inject */
  StepsWish steps;
} TrialWish;

typedef struct
{
  char *refusal; /* why the run could not take place, or NULL */
  Outcome outcome;
  guint64 faults;   /* how many events of the fault layer there were */
  SimTime transfer; /* these two as from Measures */
  GArray *metrics;  /* may be NULL */
  char *unfired;    /* as from faults_describe_unfired */
  char *sometimes;  /* as from properties_list_sometimes, or NULL */
  GStrv fired;
  GStrv steps;       /* a rule for each further fault that could have struck */
  char *stderr_tail; /* after a failure: the end of its standard error */
} Trial;

/* In the child: runs @job and writes the result to @fd. */
gboolean trial_perform (Job *job, const TrialWish *wish, int fd);

/* In the parent. */
Trial *trial_read (int fd);
/* For a child that left no result.  Takes @cause. */
Trial *trial_new_lost (Verdict verdict, char *cause);
void trial_free (Trial *self);

static inline gboolean
trial_failed (const Trial *self)
{
  return self->outcome.verdict != VERDICT_PASSED;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Trial, trial_free)
