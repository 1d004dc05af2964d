/* odmatch serve: hands over to pipelines/serve/, so that no other command loads an HTTP library. */
#include <unistd.h>

#include "arguments.h"

static gboolean
run (const CliArguments *arguments, GError **error)
{
  g_autofree char *program = g_file_read_link ("/proc/self/exe", NULL);
  g_autofree char *here = g_path_get_dirname (program ? program : "/");
  for (const char *const *folder = CLI_LIST (".", "../serve"); *folder; folder++) {
    g_autofree char *path = g_build_filename (here, *folder, "odmatch-serve", NULL);
    arguments->words[0] = "odmatch-serve";
    execv (path, arguments->words);
  }
  return odm_fail (error, ODM_JOB_ERROR_NOT_FOUND,
                   "odmatch-serve is not beside this program; install libsoup-3.0-dev, as "
                   "./bootstrap does, and build again");
}

const CliCommand cli_serve = {
  .name = "serve",
  .synopsis = "[--model MODEL] [--history HISTORY] [--state DIR] [--listen ADDRESS] [OPTION...]",
  .summary = "Answer over HTTP, and show the model as a map",
  .details =
      "POST /trips answers trips, GET /table/v1 is OSRM's table service, and GET / is the map. "
      "There are also /health and /metrics. SIGHUP loads the model and the history again. --learn "
      "learns a resent trip once, unless --unique=false is given.",
  .examples =
      CLI_LIST ("odmatch serve --model city.model",
                "odmatch serve --model city.model --adapt --history days --learn --state state"),
  .options =
      (const CliOption[]){
          CLI_OPTION_MODEL,
          CLI_OPTION_HISTORY,
          { "listen", "ADDRESS",
            .help = "An IP address and a port, which may be 0 for any [default: 127.0.0.1:8750]" },
          { "allow-host", "NAME",
            .help = "A name that the Host header may have, besides the address and localhost. May "
                    "be repeated." },
          { "state", "DIR",
            .help =
                "Keep what --learn and --adapt have learnt in this folder, and resume from it" },
          { "token-file", "FILE",
            .help = "Learn only from callers that send this file's text as a bearer token" },
          { "timeout", "SECONDS",
            .help = "Close a connection that takes longer to ask, or to take its answer [default: "
                    "30]" },
          { 0 },
      },
  .elements = ODM_FOR_MSGPACKSRC | ODM_FOR_ODMATCHGPU | ODM_FOR_ETAREDUCE | ODM_FOR_MSGPACKSINK,
  .only = CLI_LIST ("fields", "units", "date-order", "timezone", "threads", "adapt", "learn",
                    "save-every", "max-trips", "unique", "neighbours", "min-age", "max-age",
                    "window", "ends", "cell", "same", "device", "min-matches", "columns"),
  .presets = (const CliPreset[]){ { "save-every", "60" }, { 0 } },
  .run = run,
};
