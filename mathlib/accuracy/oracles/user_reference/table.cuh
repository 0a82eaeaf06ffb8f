// Evaluates the table of a user's function as table.py does, which explains it. It may be compiled with fusion: the
// products that enter two_sum are exact.

namespace tabulated {

struct Piece {
  double first, error, constant, slope, curve, center, scale, divisor, rest[DEGREE + 1];
};

__device__ inline double two_sum(double a, double b, double& lost) {
  double sum = a + b, part = sum - a;
  lost = (a - (sum - part)) + (b - part);
  return sum;
}

__device__ inline const Piece& piece_of(double x, const double* table) {
  const Piece* piece = reinterpret_cast<const Piece*>(table + 1);
  for (int count = (int)table[0]; count > 1; count -= count / 2)
    if (piece[count / 2].first <= x) piece += count / 2;
  return *piece;
}

__device__ inline Estimate evaluate(const Piece& piece, double x) {
  if (!(fabs(piece.constant + piece.error) < 0x1p1023)) return {piece.constant, 0, 0, piece.error};
  double t = (x - piece.center) * piece.scale, rest = piece.rest[DEGREE];
#pragma unroll
  for (int power = DEGREE - 1; power >= 0; --power) rest = rest * t + piece.rest[power];

  double line_lost, base_lost, lost;
  double line = two_sum(piece.constant, piece.slope * x, line_lost);
  double base = two_sum(line, piece.curve * (x * x), base_lost);
  double value = two_sum(base, line_lost + base_lost + rest, lost);
  double error = piece.error + 0x1p-51 * (fabs(line_lost) + fabs(base_lost) + fabs(rest));
  bool sure = fabs(lost) > error;
  long long bits = __double_as_longlong(value);
  if (sure && !(bits & 1)) value = __longlong_as_double(bits + ((lost < 0) == (value < 0) ? 1 : -1));
  return {piece.divisor == 1 ? value : value / piece.divisor, 0, 0, sure ? 0 : error + fabs(lost)};
}

}  // namespace tabulated

__device__ inline Estimate screen(const double* x, const double* table) {
  if (x[0] != x[0]) return {x[0], 0, 0, 0};
  return tabulated::evaluate(tabulated::piece_of(x[0], table), x[0]);
}
