#!/usr/bin/env bash
# Rewrites the named reports in mathlib/measured/, or all of these. Needs an NVIDIA GPU, CuPy, Triton and torch.
# The hip reports are of the newest ocml. If it is not the one that `mathlib doctor` finds, set MATHLIB_OCML.
# Afterwards, run: python tools/gen_results.py
set -euo pipefail
cd "$(dirname "$0")/.."

cuda="--target cuda"
hip="--target hip:gfx942 --emulate"
with_records="sin tan sinpi asin cosh acosh exp exp2 expm1 log2 log1p erf tgamma"
with_parameters="gammainc gammaincc betainc betaln polygamma zeta iv ive kv kve"

declare -A options=(
  [cuda-float32]="$cuda --dtype float32"
  [cuda-16bit]="$cuda --dtype float16 --dtype bfloat16"
  [cuda-float64]="$cuda --dtype float64 --budget 2^36"
  [cuda-float64-long]="$with_records $cuda --dtype float64 --search 10"
  [cuda-pairs]="pow atan2 hypot rhypot $cuda --dtype float32 --dtype float64 --budget 2^37 --jobs 3"
  [cuda-pairs-16bit]="pow atan2 hypot rhypot $cuda --dtype float16 --dtype bfloat16"
  [cuda-several]="sincos sincospi pow.int32 fdiv norm3d rnorm3d norm4d rnorm4d jn yn $cuda --dtype all"
  [cuda-parts]="rounding parts $cuda --dtype all"
  [cuda-arithmetic]="arithmetic $cuda --dtype all"
  [cuda-integers]="conversion bitcast integer $cuda --dtype all"
  [cuda-fast]="fast $cuda --dtype all"
  [cuda-activations-float32]="activations $cuda --dtype float32"
  [cuda-activations-16bit]="activations $cuda --dtype float16 --dtype bfloat16"
  [cuda-activations-float64]="activations $cuda --dtype float64 --samples 2^28"
  [cuda-bessel-k]="k0 k1 k0e k1e $cuda --dtype float16 --dtype bfloat16 --dtype float32"
  [cuda-bessel-k-float64]="k0 k1 k0e k1e $cuda --dtype float64 --samples 2^26"
  [cuda-statistical]="$with_parameters $cuda --dtype float32 --dtype float64 --samples 2^13 --jobs 3"
  [torch-activations]="activations $cuda --via torch --dtype float32 --dtype bfloat16"
  [hip-float32]="$hip --dtype float32"
  [hip-16bit]="$hip --dtype float16 --dtype bfloat16"
  [hip-float64]="$hip --dtype float64 --jobs 4"
  [hip-pairs]="atan2 pow hypot rhypot $hip --dtype all"
  [hip-parts]="rounding parts $hip --dtype all"
  [hip-arithmetic]="arithmetic $hip --dtype all"
  [hip-integers]="conversion bitcast integer $hip --dtype all"
  [hip-fast]="fast sincos sincospi $hip --dtype all"
  [hip-activations-float32]="activations $hip --dtype float32"
  [hip-activations-16bit]="activations $hip --dtype float16 --dtype bfloat16"
  [hip-activations-float64]="activations $hip --dtype float64 --samples 2^28"
  [hip-bessel-k]="k0 k1 k0e k1e $hip --dtype float16 --dtype bfloat16 --dtype float32"
  [hip-statistical]="$with_parameters $hip --dtype float32 --dtype float64 --samples 2^13"
  [hip-norms]="pow.int32 fdiv norm3d rnorm3d norm4d rnorm4d $hip --dtype all"
  [hip-bessel]="jn yn $hip --dtype all --budget 2^26"
)

for name in ${@:-${!options[@]}}; do
  folder=mathlib/measured
  [[ $name != torch-* ]] || folder=tools/results  # Only the results page reads it, so it is not installed.
  python3 -m mathlib report ${options[$name]:?"$name" is not one of: ${!options[*]}} -o "$folder/$name.json"
done
