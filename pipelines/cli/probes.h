/* Where the command itself looks at a pipeline's rows. The functions run on a streaming thread. */
#pragma once

#include "jobs/needs.h"
#include "odmatch.h"
#include "pipeline.h"

/* `is_wanted` has a flag for each row, all false. */
typedef void (*CliPickFunc) (const OdmBatch *batch, gboolean *is_wanted, gpointer data);

typedef gboolean (*CliTakeFunc) (const OdmBatch *batch, gpointer data, GError **error);

/* Lets only some rows leave the element that is last so far. */
void cli_pipeline_pick_rows (CliPipeline *pipeline, CliPickFunc pick, gpointer data);

/* Ends the pipeline in a function, or with NULL in nothing. */
void cli_pipeline_add_callback (CliPipeline *pipeline, CliTakeFunc take, gpointer data);

/* Has that function tell the elements before it what it needs, as an element would. */
void cli_pipeline_tell_needs (CliPipeline *pipeline, OdmNeedsFunc add, const OdmSettings *settings);
