// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Posts requests with libcurl, and has the server's protocol judge each reply. */
#include <ctype.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/log.h"
#include "report/push/protocol.h"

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

#define CONNECT_SECONDS 10L
#define REQUEST_SECONDS 30L
/* Servers refuse a header line over 8 KiB. */
#define MAX_TOKEN 8000
/* Enough of a refusal to show its reason. */
#define MAX_REASON 400
/* As OTLP recommends. */
#define MAX_REPLY (4 << 20)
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
	struct text_stream reply; /* during a request */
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

/* A proxy may put the server under a prefix, and a user may have typed the whole path. */
static void complete_path(struct http *http)
{
	const char *suffix = http->server.protocol->path;
	char *prefix = url_part(http, CURLUPART_PATH, 0);
	size_t len = strlen(prefix);
	char *path;

	while (len && prefix[len - 1] == '/')
		len--;
	if (len >= strlen(suffix) &&
	    !strncmp(prefix + len - strlen(suffix), suffix, strlen(suffix)))
		len -= strlen(suffix);
	path = xasprintf("%.*s%s", (int)len, prefix, suffix);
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

	if (ftell(http->reply.out) + count > MAX_REPLY)
		return 0;
	return fwrite(bytes, 1, count, http->reply.out);
}

static int is_late(void *deadline_ns, curl_off_t down_total, curl_off_t down, curl_off_t up_total,
		   curl_off_t up)
{
	return now_ns() >= *(atomic_ulong *)deadline_ns;
}

/* Redirects are not followed: profiles and the token go only where the user said. */
static void set_options(struct http *http)
{
	CURL *curl = http->curl;

	for (const char *const *header = http->server.protocol->headers; *header; header++)
		http->headers = libcurl.slist_append(http->headers, *header);
	http->headers = libcurl.slist_append(http->headers, "Expect:");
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

void http_explain(const struct http_reply *reply, struct http_answer *answer, const char *reason,
		  const char *advice)
{
	const int len = MIN(strcspn(reason, "\r\n"), MAX_REASON);

	if (reply->status == 401 || reply->status == 403)
		advice = "; check --token-file and --tenant";
	fail(&answer->why, "%s answered %ld%s%.*s%s", reply->host, reply->status, len ? " " : "",
	     len, reason, advice);
}

static void judge(struct http *http, struct http_answer *answer)
{
	struct http_reply reply = { http->host, .body = http->reply.text, .size = http->reply.len };
	curl_off_t seconds = 0;
	char *type = NULL;

	libcurl.easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &reply.status);
	libcurl.easy_getinfo(http->curl, CURLINFO_CONTENT_TYPE, &type);
	libcurl.easy_getinfo(http->curl, CURLINFO_RETRY_AFTER, &seconds);
	reply.type = type ?: "";
	answer->code = reply.status;
	if (seconds > 0)
		answer->retry_after_ns = NSEC_PER_SEC * MIN(seconds, MAX_RETRY_AFTER_SECONDS);
	http->server.protocol->judge(&reply, answer);
}

void http_post(struct http *http, const void *body, size_t size, atomic_ulong *deadline_ns,
	       struct http_answer *answer)
{
	CURLcode code;

	*answer = (struct http_answer){ .outcome = HTTP_UNREACHABLE };
	if (http->server.token_file && set_token(http, &answer->why))
		return;

	http->error[0] = '\0';
	text_stream_open(&http->reply);
	libcurl.easy_setopt(http->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
	libcurl.easy_setopt(http->curl, CURLOPT_POSTFIELDS, body);
	libcurl.easy_setopt(http->curl, CURLOPT_XFERINFODATA, deadline_ns);
	code = libcurl.easy_perform(http->curl);
	text_stream_close(&http->reply);
	answer->code = code;
	if (code == CURLE_ABORTED_BY_CALLBACK) {
		fail(&answer->why, "%s did not answer in time", http->host);
	} else if (code == CURLE_WRITE_ERROR) {
		answer->outcome = HTTP_REFUSED;
		fail(&answer->why, "%s answered with over %d MiB; check --push", http->host,
		     MAX_REPLY >> 20);
	} else if (code) {
		fail(&answer->why, "cannot reach %s: %s%s", http->host,
		     *http->error ? http->error : libcurl.easy_strerror(code),
		     code == CURLE_PEER_FAILED_VERIFICATION ?
			     "; to trust its authority, use --ca-file" :
			     "");
	} else {
		judge(http, answer);
	}
	free(http->reply.text);
}
