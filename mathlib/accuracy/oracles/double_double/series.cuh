// Polynomials from tools/gen_series.py. Only the leading coefficients need double-double arithmetic.
#include "dd.cuh"

namespace double_double {

template <int Heads, int Tails>
struct Series {
  dd head[Heads];
  double tail[Tails];
};

// A series in x - center. Near a zero, center is the double closest to it, which keeps the error relative.
template <int Heads, int Tails>
struct Piece {
  double center;
  Series<Heads, Tails> series;
};

// 2^Bits pieces to a binade, from 1/2 upwards.
template <int Bits, int Count, int Heads, int Tails>
struct Piecewise {
  Piece<Heads, Tails> pieces[Count];
};

__device__ inline double leading(double x) { return x; }
__device__ inline double leading(dd x) { return x.hi; }
__device__ inline double offset(double x, double center) { return x - center; }
__device__ inline dd offset(dd x, double center) { return ordered_sum(x.hi - center, x.lo); }

template <int Heads, int Tails, class Real>
__device__ inline dd evaluate(const Series<Heads, Tails>& series, Real x) {
  double tail = series.tail[Tails - 1];
#pragma unroll
  for (int k = Tails - 2; k >= 0; --k) tail = fma(tail, leading(x), series.tail[k]);
  dd sum = loose_sum(series.head[Heads - 1], two_product(tail, leading(x)));
#pragma unroll
  for (int k = Heads - 2; k >= 0; --k) sum = loose_sum(series.head[k], loose_product(sum, x));
  return normalized(sum);
}

template <int Heads, int Tails, class Real>
__device__ inline dd evaluate(const Piece<Heads, Tails>& piece, Real x) {
  return evaluate(piece.series, offset(x, piece.center));
}

template <int Bits, int Count, int Heads, int Tails, class Real>
__device__ inline dd evaluate(const Piecewise<Bits, Count, Heads, Tails>& table, Real x) {
  return evaluate(table.pieces[(to_bits(leading(x)) - to_bits(0.5)) >> (52 - Bits)], x);
}

}  // namespace double_double
