// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Judges a wait by its stack, from the outermost frame inwards. In doubt it is not idle: a script
 * that sleeps or reads a socket is doing its work.
 */
#include <stdlib.h>

#include "lib/array.h"
#include "report/profile/profile.h"
#include "report/profile/wall.h"

enum role {
	ROLE_NONE, /* C, and what Ruby has built in */
	ROLE_LIBRARY,
	ROLE_APPLICATION,
	ROLE_SERVER, /* between requests, it only waits for the next */
	ROLE_WORK, /* it runs a request or a job, even where the capture has no contexts */
	ROLE_TAKE, /* waits for another thread to hand something over, or to end */
	ROLE_LOOP,
	ROLE_SLEEP,
};

/* What a wait would be, if the stack ended here. */
enum stand {
	STAND_BACKGROUND, /* in a library's own thread: idle if it sleeps */
	STAND_SERVER, /* idle */
	STAND_APPLICATION,
	STAND_LOOP, /* in a Kernel#loop of the application's */
	STAND_ROUND, /* in the block of that */
	STAND_TAKING, /* idle */
	STAND_CALLING, /* in a library that the application has called */
	STAND_WORK, /* never idle, whatever comes inside */
};

/* The first match counts. A name that ends in : or # stands for all that start with it. */
static const struct {
	const char *name;
	enum role role;
} known[] = {
	{ "Puma::Request#handle_request", ROLE_WORK },
	{ "Puma::Response#handle_request", ROLE_WORK },
	{ "Puma::Server#handle_request", ROLE_WORK },
	{ "Unicorn::HttpServer#process_client", ROLE_WORK },
	{ "Pitchfork::HttpServer#process_client", ROLE_WORK },
	{ "PhusionPassenger::Rack::ThreadHandlerExtension#process_request", ROLE_WORK },
	{ "WEBrick::HTTPServer#service", ROLE_WORK },
	{ "Rails::Engine#call", ROLE_WORK },
	{ "Sinatra::Base#call!", ROLE_WORK },
	{ "Sidekiq::Processor#dispatch", ROLE_WORK },
	{ "ActiveJob::Execution#perform_now", ROLE_WORK },
	{ "Resque::Job#perform", ROLE_WORK },
	{ "Delayed::Worker#run", ROLE_WORK },
	{ "RSpec::Core::Example#run", ROLE_WORK },
	{ "Minitest::Test#run", ROLE_WORK },

	{ "Puma::", ROLE_SERVER },
	{ "Unicorn::HttpServer#", ROLE_SERVER },
	{ "Pitchfork::HttpServer#", ROLE_SERVER },
	{ "PhusionPassenger::", ROLE_SERVER },
	{ "WEBrick::GenericServer#", ROLE_SERVER },
	{ "Sidekiq::CLI#", ROLE_SERVER },
	{ "Sidekiq::Launcher#", ROLE_SERVER },
	{ "Sidekiq::Processor#", ROLE_SERVER },
	{ "Sidekiq::Scheduled::Poller#", ROLE_SERVER },
	{ "Resque::Worker#", ROLE_SERVER },
	{ "Delayed::Worker#", ROLE_SERVER },
	{ "SolidQueue::Processes::Interruptible#", ROLE_SERVER },
	{ "GoodJob::Notifier#", ROLE_SERVER },
	{ "ActionCable::Connection::StreamEventLoop#", ROLE_SERVER },
	{ "INotify::Notifier#", ROLE_SERVER },
	{ "Async::Scheduler#run_once", ROLE_SERVER },
	{ "Async::Scheduler#run_once!", ROLE_SERVER },
	{ "Socket.accept_loop", ROLE_SERVER },
	{ "Socket#accept", ROLE_SERVER },
	{ "TCPServer#accept", ROLE_SERVER },
	{ "UNIXServer#accept", ROLE_SERVER },

	{ "Thread::Queue#pop", ROLE_TAKE },
	{ "Thread::SizedQueue#pop", ROLE_TAKE },
	{ "Thread::ConditionVariable#wait", ROLE_TAKE },
	{ "MonitorMixin::ConditionVariable#", ROLE_TAKE },
	{ "Thread#join", ROLE_TAKE },
	{ "Thread#value", ROLE_TAKE },
	{ "Ractor.receive", ROLE_TAKE },
	{ "Kernel#loop", ROLE_LOOP },
	{ "Kernel#sleep", ROLE_SLEEP },
};

static enum role role_of(const struct capture_function *function)
{
	const char *space = strrchr(function->label.data, ' ');
	const char *method = space ? space + 1 : function->label.data;

	/* The frame that could not be read may be a request's. */
	if (function->kind == CAPTURE_UNKNOWN)
		return ROLE_WORK;
	if (!capture_is_ruby_level(function))
		return ROLE_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		const size_t len = strlen(known[i].name);

		if (!strncmp(method, known[i].name, len) &&
		    (!method[len] || strchr(":#", method[len - 1])))
			return known[i].role;
	}
	if (function->kind == CAPTURE_CFUNC)
		return ROLE_NONE;
	return is_application(function) ? ROLE_APPLICATION : ROLE_LIBRARY;
}

static enum stand step_in(enum stand outer, enum role role)
{
	const bool in_application = outer == STAND_APPLICATION || outer == STAND_ROUND;

	if (outer == STAND_WORK)
		return outer;
	switch (role) {
	case ROLE_WORK:
		return STAND_WORK;
	case ROLE_SERVER:
		return STAND_SERVER;
	case ROLE_APPLICATION:
		return outer == STAND_LOOP ? STAND_ROUND : STAND_APPLICATION;
	case ROLE_LIBRARY:
		return outer <= STAND_SERVER ? outer : STAND_CALLING;
	case ROLE_TAKE:
		/* What a library takes for the application is a connection, or an answer. */
		return in_application ? STAND_TAKING : outer;
	case ROLE_LOOP:
		return in_application ? STAND_LOOP : outer;
	case ROLE_SLEEP:
		return outer == STAND_ROUND ? STAND_TAKING : outer;
	default:
		return outer;
	}
}

static enum stand stand_of(struct idler *idler, const struct capture *capture, uint32_t node)
{
	if (node < idler->nr_stands)
		return idler->stands[node];
	while (idler->nr_roles < capture->nr_functions) {
		const enum role role = role_of(&capture->functions[idler->nr_roles]);

		array_append(idler->roles, idler->nr_roles, role);
	}
	while (idler->nr_stands <= node) {
		const struct pair next = capture->nodes.pairs[idler->nr_stands];
		enum stand stand = STAND_BACKGROUND;

		if (idler->nr_stands != CAPTURE_ROOT)
			stand = step_in(idler->stands[next.first],
					idler->roles[capture->frames[next.second].function]);
		array_append(idler->stands, idler->nr_stands, stand);
	}
	return idler->stands[node];
}

bool is_idle(struct profile *profile, const struct capture_entry *entry)
{
	const struct capture_context *context = entry->context;
	enum wall_state state;
	enum stand stand;

	if (!entry->values || (context && (context->request || context->sql.data)) ||
	    !capture_event_is(&profile->capture.events[entry->event], "wall"))
		return false;
	stand = stand_of(&profile->idler, &profile->capture, entry->node);
	if (stand != STAND_BACKGROUND && stand != STAND_SERVER && stand != STAND_TAKING)
		return false;
	state = wall_state(profile, entry);
	return state == WALL_SLEEP ||
	       (stand != STAND_BACKGROUND && (state == WALL_IO || state == WALL_BLOCKED));
}

void idler_free(struct idler *idler)
{
	free(idler->roles);
	free(idler->stands);
}
