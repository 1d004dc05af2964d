#include "io/module.h"

#include <dlfcn.h>

#include "support/memory.h"
#include "support/threads.h"

gconstpointer
odm_module_get (OdmModule *module, GError **error)
{
  ODM_LOCK (&module->lock);
  if (!odm_check_memory (module->library ? 0 : module->bytes_to_load, error))
    return NULL;
  if (module->library)
    return module->library;
  void *handle = dlopen (module->file, RTLD_NOW | RTLD_LOCAL);
  if (!handle || !(module->library = dlsym (handle, module->symbol)))
    odm_fail (error, ODM_JOB_ERROR_FORMAT, "%s need a module that cannot be loaded (%s); %s",
              module->users, dlerror (), module->way_out);
  else if (module->start)
    module->start (module->library);
  return module->library;
}
