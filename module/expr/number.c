// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Ruby's arithmetic on 64-bit integers, and the order of numbers, all without the FPU. */
#include "expr/item.h"

#define SIGN_BIT (1ULL << 63)
#define MANTISSA_BITS 52
#define EXPONENT_BIAS 1023
#define INFINITY_BITS 0x7ff0000000000000ULL

/* One that fits is a plain integer here, though Ruby's own end at 63 bits. */
void rprof_open_bignum(struct rprof_machine *m, struct rprof_item *item, u64 flags)
{
	const bool negative = !(flags & BIGNUM_IS_POSITIVE);
	struct rprof_reader *r = m->reader;
	u64 digits = item->word + BIGNUM_ARY;
	u64 len = BIGNUM_EMBED_LEN(flags);
	u64 magnitude = 0;

	if (!(flags & BIGNUM_EMBED_FLAG)) {
		digits = rprof_word(r, item->word + BIGNUM_DIGITS);
		len = rprof_word(r, item->word + BIGNUM_LEN);
	}
	if (len > ~0U / SIZEOF_BDIGIT)
		rprof_give_up(m, RPROF_WHY_OVERFLOW);
	for (len *= SIZEOF_BDIGIT; len && !r->failure; len -= SIZEOF_BDIGIT)
		if (rprof_int(r, digits + len - SIZEOF_BDIGIT))
			break;

	if (len <= sizeof(magnitude))
		rprof_read_bytes(r, &magnitude, digits, len);
	if (len <= sizeof(magnitude) && magnitude < SIGN_BIT + negative)
		rprof_set_integer(item, negative ? -magnitude : magnitude);
	else
		*item = (struct rprof_item){
			.type = RPROF_T_BIGNUM, .flag = negative, .len = len, .word = digits
		};
}

static enum rprof_order order_of(s64 a, s64 b)
{
	return RPROF_SAME + (a > b) - (a < b);
}

static bool is_nan(const struct rprof_item *item)
{
	return item->type == RPROF_T_FLOAT && (item->word & ~SIGN_BIT) > INFINITY_BITS;
}

/* An integer that is ordered as the float is, and equal for both zeroes. */
static s64 float_rank(u64 bits)
{
	return bits & SIGN_BIT ? -(bits & ~SIGN_BIT) : bits;
}

/* Any number, as far as an order needs it: one of 64-bit magnitude, or one beyond them all. */
struct measure {
	bool negative;
	bool fraction; /* it lies further from zero than @whole */
	bool beyond;
	u64 whole;
};

static struct measure measure_float(u64 bits)
{
	const int exponent = (int)((bits & ~SIGN_BIT) >> MANTISSA_BITS) - EXPONENT_BIAS;
	const u64 mantissa = bits << (63 - MANTISSA_BITS) | SIGN_BIT;
	struct measure of = { .negative = bits > SIGN_BIT };

	if (exponent > 63) {
		of.beyond = true;
	} else if (exponent < 0) {
		of.fraction = bits & ~SIGN_BIT;
	} else {
		of.whole = mantissa >> (63 - exponent);
		of.fraction = of.whole << (63 - exponent) != mantissa;
	}
	return of;
}

static struct measure measure(struct rprof_machine *m, const struct rprof_item *item)
{
	struct measure of = {};

	if (item->type == RPROF_T_FLOAT)
		return measure_float(item->word);

	if (item->type == RPROF_T_INTEGER) {
		of.negative = item->word & SIGN_BIT;
		of.whole = of.negative ? -item->word : item->word;
	} else {
		of.negative = item->flag;
		of.beyond = item->len > sizeof(of.whole);
		if (!of.beyond)
			rprof_read_bytes(m->reader, &of.whole, item->word, item->len);
	}
	return of;
}

enum rprof_order rprof_compare_numbers(struct rprof_machine *m, const struct rprof_item *a,
				       const struct rprof_item *b)
{
	enum rprof_order order;
	struct measure x, y;

	if (is_nan(a) || is_nan(b))
		return RPROF_UNORDERED;
	if (a->type == RPROF_T_FLOAT && b->type == RPROF_T_FLOAT)
		return order_of(float_rank(a->word), float_rank(b->word));

	x = measure(m, a);
	y = measure(m, b);
	if (x.negative != y.negative)
		return x.negative ? RPROF_LESS : RPROF_MORE;
	if (x.beyond && y.beyond)
		rprof_give_up(m, RPROF_WHY_OVERFLOW);

	if (x.beyond != y.beyond)
		order = order_of(x.beyond, y.beyond);
	else if (x.whole != y.whole)
		order = x.whole < y.whole ? RPROF_LESS : RPROF_MORE;
	else
		order = order_of(x.fraction, y.fraction);
	return x.negative ? RPROF_MORE - order : order;
}

/* The quotient is rounded down, and the remainder has the divisor's sign. */
static enum rprof_why divide(s64 a, s64 b, bool modulo, s64 *result)
{
	bool adjust;

	if (!b)
		return RPROF_WHY_ZERO;
	/* The processor would trap on the least integer. */
	if (b == -1) {
		*result = modulo ? 0 : -(u64)a;
		return !modulo && (u64)a == SIGN_BIT ? RPROF_WHY_OVERFLOW : RPROF_WHY_NONE;
	}

	adjust = a % b && (a % b < 0) != (b < 0);
	*result = modulo ? a % b + (adjust ? b : 0) : a / b - adjust;
	return RPROF_WHY_NONE;
}

/* A negative count shifts the other way. Returns whether the result overflows. */
static bool shift(s64 a, s64 count, bool left, s64 *result)
{
	const u64 distance = count < 0 ? -(u64)count : (u64)count;
	const u32 bits = min_t(u64, distance, 63);

	if (left == (count < 0)) {
		*result = a >> bits;
		return false;
	}
	*result = (u64)a << bits;
	return a && (distance > bits || *result >> bits != a);
}

static enum rprof_why calculate(enum rprof_opcode code, s64 a, s64 b, s64 *result)
{
	bool overflow = false;

	switch (code) {
	case RPROF_OP_NEGATE:
		overflow = check_sub_overflow((s64)0, a, result);
		break;
	case RPROF_OP_INVERT:
		*result = ~a;
		break;
	case RPROF_OP_ADD:
		overflow = check_add_overflow(a, b, result);
		break;
	case RPROF_OP_SUBTRACT:
		overflow = check_sub_overflow(a, b, result);
		break;
	case RPROF_OP_MULTIPLY:
		overflow = check_mul_overflow(a, b, result);
		break;
	case RPROF_OP_DIVIDE:
	case RPROF_OP_MODULO:
		return divide(a, b, code == RPROF_OP_MODULO, result);
	case RPROF_OP_LEFT:
	case RPROF_OP_RIGHT:
		overflow = shift(a, b, code == RPROF_OP_LEFT, result);
		break;
	case RPROF_OP_AND:
		*result = a & b;
		break;
	case RPROF_OP_OR:
		*result = a | b;
		break;
	case RPROF_OP_XOR:
		*result = a ^ b;
		break;
	case RPROF_OP_INDEX:
		*result = b < 0 ? 0 : a >> min_t(s64, b, 63) & 1;
		break;
	default:
		return RPROF_WHY_TYPE;
	}
	return overflow ? RPROF_WHY_OVERFLOW : RPROF_WHY_NONE;
}

static enum rprof_why why_not(const struct rprof_item *a, const struct rprof_item *b)
{
	if (a->type == RPROF_T_OBJECT || b->type == RPROF_T_OBJECT)
		return RPROF_WHY_RUBY_CODE;
	if (!rprof_is_number(a->type) || !rprof_is_number(b->type))
		return RPROF_WHY_TYPE;
	return a->type == RPROF_T_FLOAT || b->type == RPROF_T_FLOAT ? RPROF_WHY_FLOAT :
								      RPROF_WHY_OVERFLOW;
}

void rprof_calculate(struct rprof_machine *m, enum rprof_opcode code, struct rprof_item *a,
		     const struct rprof_item *b)
{
	enum rprof_why why = RPROF_WHY_NONE;
	s64 result = 0;

	if (a->type == RPROF_T_INTEGER && b->type == RPROF_T_INTEGER) {
		why = calculate(code, a->word, b->word, &result);
		rprof_set_integer(a, result);
	} else if (a->type <= RPROF_T_TRUE && code >= RPROF_OP_AND && code <= RPROF_OP_XOR) {
		calculate(code, rprof_truthy(a), rprof_truthy(b), &result);
		rprof_set_boolean(a, result);
	} else if (a->type == RPROF_T_FLOAT && code == RPROF_OP_NEGATE) {
		a->word ^= SIGN_BIT;
	} else {
		why = why_not(a, b);
	}
	if (why)
		rprof_give_up(m, why);
}
