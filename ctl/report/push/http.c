// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Posts requests to Pyroscope's push API, which is the Connect protocol with protobuf bodies. */
#include <ctype.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/log.h"
#include "report/push/http.h"

/* Its checks are macros, under the names of the functions. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

/*
 * Each member is libcurl's function of that name, after "curl_". It is loaded only for --push: its
 * thirty libraries would add 15 million instructions and 6 MB to every report and session.
 */
static struct {
	typeof(curl_easy_cleanup) *easy_cleanup;
	typeof(curl_easy_getinfo) *easy_getinfo;
	typeof(curl_easy_init) *easy_init;
	typeof(curl_easy_perform) *easy_perform;
	typeof(curl_easy_setopt) *easy_setopt;
	typeof(curl_easy_strerror) *easy_strerror;
	typeof(curl_free) *free;
	typeof(curl_slist_append) *slist_append;
	typeof(curl_slist_free_all) *slist_free_all;
	typeof(curl_url) *url;
	typeof(curl_url_cleanup) *url_cleanup;
	typeof(curl_url_get) *url_get;
	typeof(curl_url_set) *url_set;
} libcurl;

#define FIND(name) (libcurl.name = dlsym(library, "curl_" #name))

#define PUSH_PATH "/push.v1.PusherService/Push"
#define CONNECT_SECONDS 10L
#define REQUEST_SECONDS 30L
/* Servers refuse a header line over 8 KiB. */
#define MAX_TOKEN 8000
/* Enough of a refusal to show its reason. */
#define MAX_REPLY 400
/* A longer pause would only fill the spool. */
#define MAX_RETRY_AFTER_SECONDS 300

struct http {
	struct server server;
	CURL *curl;
	CURLU *url;
	char *host;
	char *user; /* from the URL, or NULL */
	struct curl_slist *headers;
	char error[CURL_ERROR_SIZE];
	char reply[MAX_REPLY + 1];
};

static int libcurl_load(struct error *err)
{
	void *library = dlopen("libcurl.so.4", RTLD_LAZY);

	if (library && FIND(easy_cleanup) && FIND(easy_getinfo) && FIND(easy_init) &&
	    FIND(easy_perform) && FIND(easy_setopt) && FIND(easy_strerror) && FIND(free) &&
	    FIND(slist_append) && FIND(slist_free_all) && FIND(url) && FIND(url_cleanup) &&
	    FIND(url_get) && FIND(url_set))
		return 0;
	return fail(err, "--push needs libcurl (%s); install libcurl4", dlerror());
}

static bool is_one_word(const char *text)
{
	for (const char *at = text; *at; at++) {
		if (!isascii(*at) || !isgraph(*at))
			return false;
	}
	return *text;
}

/* Read for each request, so that a token can be replaced while rprofctl runs. */
static int set_token(struct http *http, struct error *err)
{
	const char *path = http->server.token_file;
	FILE *file = fopen(path, "re");
	char token[MAX_TOKEN + 2];
	size_t len = file ? fread(token, 1, MAX_TOKEN + 1, file) : 0;
	int ret = 0;

	while (len && len <= MAX_TOKEN && isspace((unsigned char)token[len - 1]))
		len--;
	token[len] = '\0';
	if (!file || ferror(file))
		ret = fail(err, "cannot read the token in %s: %m; let uid %u read it", path,
			   getuid());
	else if (len > MAX_TOKEN || strlen(token) != len || !is_one_word(token))
		ret = fail(err, "%s holds no token; put one word of up to %d characters in it",
			   path, MAX_TOKEN);
	else
		libcurl.easy_setopt(http->curl,
				    http->user ? CURLOPT_PASSWORD : CURLOPT_XOAUTH2_BEARER, token);
	if (file)
		fclose(file);
	return ret;
}

/* NULL if the URL has no such part. The caller frees it. */
static char *url_part(const struct http *http, CURLUPart which, unsigned int flags)
{
	char *part = NULL, *copy;

	if (libcurl.url_get(http->url, which, &part, flags))
		return NULL;
	copy = xstrdup(part);
	libcurl.free(part);
	return copy;
}

static bool url_has(const struct http *http, CURLUPart which, const char *value)
{
	char *part = url_part(http, which, 0);
	const bool has = part && (!value || !strcmp(part, value));

	free(part);
	return has;
}

/* A proxy may serve Pyroscope under a prefix, and a user may have typed the whole path. */
static void complete_path(struct http *http)
{
	char *prefix = url_part(http, CURLUPART_PATH, 0);
	size_t len = strlen(prefix);
	char *path;

	while (len && prefix[len - 1] == '/')
		len--;
	if (len >= strlen(PUSH_PATH) &&
	    !strncmp(prefix + len - strlen(PUSH_PATH), PUSH_PATH, strlen(PUSH_PATH)))
		len -= strlen(PUSH_PATH);
	path = xasprintf("%.*s" PUSH_PATH, (int)len, prefix);
	libcurl.url_set(http->url, CURLUPART_PATH, path, 0);
	free(path);
	free(prefix);
}

/* No message repeats the URL, which may hold a password. */
static int parse_url(struct http *http)
{
	if (libcurl.url_set(http->url, CURLUPART_URL, http->server.url, 0) ||
	    !(url_has(http, CURLUPART_SCHEME, "http") || url_has(http, CURLUPART_SCHEME, "https")))
		return complain(
			EXIT_USAGE,
			"--push needs the server's URL; give it as http://HOST:PORT or https://HOST");
	if (url_has(http, CURLUPART_PASSWORD, NULL))
		return complain(
			EXIT_USAGE,
			"every user can see a password in --push; leave the name in the URL, and use --token-file");

	http->host = url_part(http, CURLUPART_HOST, 0);
	http->user = url_part(http, CURLUPART_USER, CURLU_URLDECODE);
	libcurl.url_set(http->url, CURLUPART_USER, NULL, 0);
	complete_path(http);
	return EXIT_DONE;
}

static bool is_loopback(const char *host)
{
	return !strcmp(host, "localhost") || !strcmp(host, "127.0.0.1") || !strcmp(host, "[::1]");
}

static int set_credentials(struct http *http)
{
	const struct server *server = &http->server;
	struct error err;

	if (server->tenant && !is_one_word(server->tenant))
		return complain(EXIT_USAGE, "--tenant '%s' is no tenant's id; give one word",
				server->tenant);
	if (http->user && !server->token_file)
		return complain(
			EXIT_USAGE,
			"the user in --push has no password; put it in a file, and use --token-file");
	if (server->ca_file && access(server->ca_file, R_OK))
		return complain(EXIT_FAILED,
				"cannot read the certificates in %s: %m; let uid %u read it",
				server->ca_file, getuid());
	if (server->token_file && set_token(http, &err))
		return complain(EXIT_FAILED, "%s", err.text);
	if (server->token_file && url_has(http, CURLUPART_SCHEME, "http") &&
	    !is_loopback(http->host))
		say("the token goes to %s in the clear; use https:// unless you trust the network",
		    http->host);

	libcurl.easy_setopt(http->curl, CURLOPT_USERNAME, http->user);
	libcurl.easy_setopt(http->curl, CURLOPT_HTTPAUTH,
			    http->user ? CURLAUTH_BASIC : CURLAUTH_BEARER);
	if (server->ca_file) {
		libcurl.easy_setopt(http->curl, CURLOPT_CAINFO, server->ca_file);
		libcurl.easy_setopt(http->curl, CURLOPT_CAPATH, NULL);
	}
	if (server->tenant) {
		char *header = xasprintf("X-Scope-OrgID: %s", server->tenant);

		http->headers = libcurl.slist_append(http->headers, header);
		free(header);
	}
	return EXIT_DONE;
}

static size_t keep_reply(const char *bytes, size_t size, size_t count, void *data)
{
	struct http *http = data;
	const size_t used = strlen(http->reply);

	snprintf(http->reply + used, sizeof(http->reply) - used, "%.*s", (int)count, bytes);
	return count;
}

static int is_late(void *deadline_ns, curl_off_t down_total, curl_off_t down, curl_off_t up_total,
		   curl_off_t up)
{
	return now_ns() >= *(atomic_ulong *)deadline_ns;
}

/* Redirects are not followed: profiles and the token go only where the user said. */
static void set_options(struct http *http)
{
	static const char *const headers[] = { "Content-Type: application/proto",
					       "Connect-Protocol-Version: 1", "Expect:" };
	CURL *curl = http->curl;

	for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
		http->headers = libcurl.slist_append(http->headers, headers[i]);
	libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, http->headers);
	libcurl.easy_setopt(curl, CURLOPT_CURLU, http->url);
	libcurl.easy_setopt(curl, CURLOPT_USERAGENT, "rprof");
	libcurl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	libcurl.easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	libcurl.easy_setopt(curl, CURLOPT_TIMEOUT, REQUEST_SECONDS);
	libcurl.easy_setopt(curl, CURLOPT_ERRORBUFFER, http->error);
	libcurl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_reply);
	libcurl.easy_setopt(curl, CURLOPT_WRITEDATA, http);
	libcurl.easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_late);
	libcurl.easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

int http_new(const struct server *server, struct http **result)
{
	struct error err;
	struct http *http;
	int status;

	if (libcurl_load(&err))
		return complain(EXIT_FAILED, "%s", err.text);
	http = xzalloc(sizeof(*http));
	http->server = *server;
	http->curl = libcurl.easy_init();
	http->url = libcurl.url();
	if (!http->curl || !http->url)
		status = complain(EXIT_FAILED,
				  "libcurl does not start; raise this process's limits");
	else
		status = parse_url(http) ?: set_credentials(http);
	if (status) {
		http_free(http);
		return status;
	}
	set_options(http);
	*result = http;
	return EXIT_DONE;
}

void http_free(struct http *http)
{
	libcurl.easy_cleanup(http->curl);
	libcurl.url_cleanup(http->url);
	libcurl.slist_free_all(http->headers);
	free(http->host);
	free(http->user);
	free(http);
}

/*
 * Pyroscope answers 429 to all when the tenant is over its rate or its quota, but also to a new
 * series when there are too many, and to a service whose usage group is over its own quota. Only
 * the words differ; see pkg/ingester/limiter.go and pkg/distributor/distributor.go.
 */
#define TOO_MANY_SERIES "active series limit"
#define GROUP_OVER_QUOTA "for usage group"

static const char *advice(long status, const char *reply)
{
	if (strstr(reply, TOO_MANY_SERIES))
		return "; for fewer series, use --label pid=";
	if (status == 401 || status == 403)
		return "; check --token-file and --tenant";
	if (status < 400 || status == 404 || status == 405)
		return "; give --push the URL at which Pyroscope itself answers";
	return "";
}

static void judge(struct http *http, struct http_answer *answer)
{
	curl_off_t seconds = 0;
	long status;

	libcurl.easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &status);
	libcurl.easy_getinfo(http->curl, CURLINFO_RETRY_AFTER, &seconds);
	answer->code = status;
	if (status / 100 == 2)
		answer->outcome = HTTP_ACCEPTED;
	else if (status == 429 &&
		 (strstr(http->reply, TOO_MANY_SERIES) || strstr(http->reply, GROUP_OVER_QUOTA)))
		answer->outcome = HTTP_SERIES_FULL;
	else if (status == 408 || status == 429 || status / 100 == 5)
		answer->outcome = HTTP_BUSY;
	else
		answer->outcome = HTTP_REFUSED;
	if (seconds > 0)
		answer->retry_after_ns =
			NSEC_PER_SEC *
			(seconds < MAX_RETRY_AFTER_SECONDS ? seconds : MAX_RETRY_AFTER_SECONDS);

	http->reply[strcspn(http->reply, "\r\n")] = '\0';
	fail(&answer->why, "%s answered %ld%s%s%s", http->host, status, *http->reply ? " " : "",
	     http->reply, advice(status, http->reply));
}

void http_post(struct http *http, const void *body, size_t size, atomic_ulong *deadline_ns,
	       struct http_answer *answer)
{
	CURLcode code;

	*answer = (struct http_answer){ .outcome = HTTP_UNREACHABLE };
	if (http->server.token_file && set_token(http, &answer->why))
		return;

	http->error[0] = http->reply[0] = '\0';
	libcurl.easy_setopt(http->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
	libcurl.easy_setopt(http->curl, CURLOPT_POSTFIELDS, body);
	libcurl.easy_setopt(http->curl, CURLOPT_XFERINFODATA, deadline_ns);
	code = libcurl.easy_perform(http->curl);
	answer->code = code;
	if (code == CURLE_ABORTED_BY_CALLBACK)
		fail(&answer->why, "%s did not answer in time", http->host);
	else if (code)
		fail(&answer->why, "cannot reach %s: %s%s", http->host,
		     *http->error ? http->error : libcurl.easy_strerror(code),
		     code == CURLE_PEER_FAILED_VERIFICATION ?
			     "; to trust its authority, use --ca-file" :
			     "");
	else
		judge(http, answer);
}
