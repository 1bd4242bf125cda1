// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Symbols become their authors' names, and one that is made to be slow stays as it is. */
#include <time.h>

#include "inspect/elf/interpreter.h"
#include "inspect/elf/label.h"

#include "harness.h"

static char label[LABEL_SIZE];

static const char *label_of(const char *symbol)
{
	label_of_symbol(symbol, label);
	return label;
}

#define RUST_V0 \
	"_RNvXsZ_NtCs8y6E41fb8tc_5alloc6stringNtB5_6StringNtNtCs3BFokC4QLxY_4core3fmt5Write9write_str"

TEST(suffixes_and_versions_are_dropped)
{
	EXPECT_STREQ("gc_mark", label_of("gc_mark.part.0.isra.0"));
	EXPECT_STREQ("gc_mark", label_of("gc_mark.lto_priv.12"));
	EXPECT_STREQ("memcpy", label_of("memcpy@@GLIBC_2.14"));
	EXPECT_STREQ("a::b", label_of("_ZN1a1bEv.constprop.0.cold"));
	EXPECT_STREQ("runtime.partition", label_of("runtime.partition"));
	EXPECT_TRUE(label_of_symbol("gc_mark.isra.0.cold", label));
	EXPECT_FALSE(label_of_symbol("gc_mark.part.0", label));
}

TEST(rust_has_no_hash)
{
	EXPECT_STREQ("std::io::stdio::print",
		     label_of("_ZN3std2io5stdio5print17h0504b147350dcf41E.llvm.1367292560175"));
	EXPECT_STREQ("<a::part::B>::fmt",
		     label_of("_ZN18$LT$a..part..B$GT$3fmt17hca988948bb3b089dE"));
	EXPECT_STREQ("<alloc::string::String as core::fmt::Write>::write_str", label_of(RUST_V0));
}

TEST(only_the_plumbing_is_the_interpreter)
{
	EXPECT_TRUE(is_interpreter_function("rb_vm_exec"));
	EXPECT_TRUE(is_interpreter_function("ractor_safe_call_cfunc_m1"));
	EXPECT_TRUE(is_interpreter_function("rb_yield"));
	EXPECT_FALSE(is_interpreter_function("yielder_yield"));
	EXPECT_FALSE(is_interpreter_function("rb_call_end_proc"));
	EXPECT_FALSE(is_interpreter_function("rb_ary_each"));
}

/* Each pair is of two of the one before, so the last has 2^34 leaves. */
static char *nested_pairs(const char *before)
{
	struct text_stream symbol;

	text_stream_open(&symbol);
	fprintf(symbol.out, "_Z1fI%s1pI", before);
	for (int i = 0; i < 34; i++)
		fputs("S0_I", symbol.out);
	fputs("iiE", symbol.out);
	for (int i = 0; i < 33; i++)
		fprintf(symbol.out, "S%c_E", "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i]);
	fputs("EEv", symbol.out);
	return text_stream_close(&symbol);
}

static char *repeated(const char *head, char middle, int count, const char *tail)
{
	char *symbol = xasprintf("%s%*s%s", head, count, "", tail);

	memset(symbol + strlen(head), middle, count);
	return symbol;
}

TEST(what_would_take_minutes_or_the_whole_stack_stays_mangled)
{
	char *const symbols[] = {
		nested_pairs(""),
		/* The search for a pack, and these lifetimes, print nothing. */
		nested_pairs("Dp"),
		xstrdup("_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1f"),
		repeated("_Z1fI", 'P', 100000, "iEv"),
		repeated("_RINvC1a1f", 'S', 100000, "uE"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		const clock_t start = clock();

		EXPECT_EQ(0, strncmp(symbols[i], label_of(symbols[i]), LABEL_SIZE - 1));
		EXPECT_GT(CLOCKS_PER_SEC, clock() - start);
		free(symbols[i]);
	}
}

TEST_HARNESS_MAIN
