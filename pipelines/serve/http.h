/* Which requests are let in, and which route gets each. libsoup speaks the protocol. */
#pragma once

#include "service.h"

SoupServer *http_new_server (Service *service);
