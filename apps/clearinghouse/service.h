/* Answers clients: refers a request to its domain's servers, or authorizes and carries it out. */
#pragma once

#include "apps/clearinghouse/site.h"

/* For a request of any form, but not OP_STATUS.  Returns: whether its domain changed. */
gboolean service_answer (Site *site, const Request *request, Reply *reply);
