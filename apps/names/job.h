/* A job is a request that waits out elections, and ends as NAMES_UNAVAILABLE if they take too long.
 *
 * It goes from step to step, and each step has data of its own.  When the job moves on or ends, the
 * calls that were made with that data are cancelled. */
#pragma once

#include "apps/names/station.h"

typedef struct NamesJobs NamesJobs;
typedef struct NamesJob NamesJob;

typedef void NamesStepFunc (NamesJob *job, gpointer data);

/* Jobs take steps only while the station is serving, which it is not at first. */
NamesJobs *jobs_new (const NamesStation *station);
gboolean jobs_are_serving (const NamesJobs *self);
void jobs_set_serving (NamesJobs *self, gboolean serving);
/* Has @func called by jobs_set_serving, before the jobs that have waited go on. */
void jobs_watch (NamesJobs *self, GHookFunc func, gpointer data);
/* Makes a job of each request of @method, which starts with @step. */
void jobs_serve (NamesJobs *self, const RpcMethod *method, NamesStepFunc *step, gpointer data);

/* @request and @arguments are NULL in a job that the station gives itself. */
NamesJob *job_new (NamesJobs *jobs, RpcRequest *request, GVariant *arguments);
/* For an update, whose @arguments have a token.  An earlier attempt at it that is still under way
 * ends as NAMES_UNAVAILABLE, so that it cannot take effect after this one has been refused. */
NamesJob *job_new_attempt (NamesJobs *jobs, RpcRequest *request, GVariant *arguments);
GVariant *job_arguments (const NamesJob *self);
/* Has @func called just before the job is answered.  The last one added is called first. */
void job_on_end (NamesJob *self, GDestroyNotify func, gpointer data);
/* When the job next moves on or ends, cancels the calls made with @state, and g_frees it. */
void job_take_until_next_step (NamesJob *self, gpointer state);

/* Takes @step as soon as the station is serving; the second, not before @delay. */
void job_run (NamesJob *self, NamesStepFunc *step, gpointer data);
void job_run_after (NamesJob *self, CsTime delay, NamesStepFunc *step, gpointer data);
/* The same two, for the latest step. */
void job_retry (NamesJob *self);
void job_retry_after (NamesJob *self, CsTime delay);
/* Puts the job last in @queue, whose owner takes @step with job_retry. */
void job_enqueue (NamesJob *self, GQueue *queue, NamesStepFunc *step, gpointer data);
gboolean job_is_queued (const NamesJob *self);

/* Answers and frees the job.  A floating @detail is consumed; it may be NULL. */
void job_finish (NamesJob *self, guint code, GVariant *detail);
