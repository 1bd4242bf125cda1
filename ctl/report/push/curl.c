// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Loads libcurl. */
#include <dlfcn.h>

#include "report/push/curl.h"

#define FIND(name) (libcurl.name = dlsym(library, "curl_" #name))

struct libcurl libcurl;

int libcurl_load(struct error *err)
{
	void *library = dlopen("libcurl.so.4", RTLD_LAZY);

	if (library && FIND(easy_cleanup) && FIND(easy_getinfo) && FIND(easy_init) &&
	    FIND(easy_perform) && FIND(easy_setopt) && FIND(easy_strerror) && FIND(free) &&
	    FIND(slist_append) && FIND(slist_free_all) && FIND(url) && FIND(url_cleanup) &&
	    FIND(url_get) && FIND(url_set))
		return 0;
	return fail(err, "--push needs libcurl (%s); install libcurl4", dlerror());
}
