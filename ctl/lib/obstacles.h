/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Why an event falls short on some Ruby, in the words of both a session and rprofctl inspect. */
#ifndef RPROF_LIB_OBSTACLES_H
#define RPROF_LIB_OBSTACLES_H

#define UNKNOWN_ALLOCATOR "this build's allocator is not compiled in a form that rprof knows"
#define NO_SWEEP "this build's sweeper is not compiled in a form that rprof knows"
#define NO_MOVE "an object that GC.compact moves is taken for dead in this build"
#define NO_RAISE_POINT \
	"this build offers no place to see every exception; for most of them, use -e uprobe:rb_exc_raise -e uprobe:rb_make_exception"
#define NO_PAUSES \
	"this build's GC is not compiled in a form that rprof knows; use -e cpu, which shows its time too"
#define NO_WATCHPOINTS "Linux on this processor has no watchpoint that is safe for a module"
#define JIT_WARNING \
	"its JIT is not YJIT of Ruby 3.3 or later, so calls are not seen once that has compiled the method"

#endif
