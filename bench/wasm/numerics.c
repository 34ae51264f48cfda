// Numeric kernels: a dense solver, conjugate gradients, convolution by FFT, and a wave stencil.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { ORDER = 300, SIDE = 160, UNKNOWNS = SIDE * SIDE, POINTS = 1 << 14 };

typedef struct {
  double re, im;
} Complex;
typedef struct {
  int starts[UNKNOWNS + 1], columns[5 * UNKNOWNS];
  double values[5 * UNKNOWNS];
} Sparse;

static uint64_t seed = 19;

static double uniform(void) {
  seed = seed * 6364136223846793005u + 1442695040888963407u;
  return (seed >> 11) * 0x1p-53;
}

static double dot(const double* a, const double* b, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += a[i] * b[i];
  return sum;
}

static void add_scaled(double* to, double factor, const double* from, int count) {
  for (int i = 0; i < count; i++) to[i] += factor * from[i];
}

// Gaussian elimination with partial pivoting. The last column is the right-hand side.
static double solve_dense(void) {
  static double matrix[ORDER][ORDER + 1];
  double *rows[ORDER], x[ORDER];
  for (int i = 0; i < ORDER; i++) {
    rows[i] = matrix[i];
    for (int j = 0; j <= ORDER; j++) rows[i][j] = uniform() - 0.5;
  }
  for (int k = 0; k < ORDER; k++) {
    int best = k;
    for (int i = k + 1; i < ORDER; i++)
      if (fabs(rows[i][k]) > fabs(rows[best][k])) best = i;
    double* pivot = rows[best];
    rows[best] = rows[k], rows[k] = pivot;
    for (int i = k + 1; i < ORDER; i++)
      add_scaled(rows[i] + k, -rows[i][k] / pivot[k], pivot + k, ORDER + 1 - k);
  }
  for (int i = ORDER - 1; i >= 0; i--)
    x[i] = (rows[i][ORDER] - dot(rows[i] + i + 1, x + i + 1, ORDER - 1 - i)) / rows[i][i];
  return sqrt(dot(x, x, ORDER));
}

static void build_plate(Sparse* plate) {
  for (int i = 0, used = 0; i < UNKNOWNS; i++) {
    int near[] = {i - SIDE, i % SIDE ? i - 1 : -1, i, (i + 1) % SIDE ? i + 1 : -1, i + SIDE};
    for (int k = 0; k < 5; k++) {
      if (near[k] < 0 || near[k] >= UNKNOWNS) continue;
      plate->columns[used] = near[k];
      plate->values[used++] = near[k] == i ? 4 : -1;
    }
    plate->starts[i + 1] = used;
  }
}

static double solve_sparse(const Sparse* matrix) {
  static double x[UNKNOWNS], residual[UNKNOWNS], heading[UNKNOWNS], image[UNKNOWNS];
  for (int i = 0; i < UNKNOWNS; i++) x[i] = 0, residual[i] = heading[i] = uniform();
  for (double error = dot(residual, residual, UNKNOWNS); error > 1e-14;) {
    for (int i = 0; i < UNKNOWNS; i++) {
      double sum = 0;
      for (int k = matrix->starts[i]; k < matrix->starts[i + 1]; k++)
        sum += matrix->values[k] * heading[matrix->columns[k]];
      image[i] = sum;
    }
    double step = error / dot(heading, image, UNKNOWNS), previous = error;
    add_scaled(x, step, heading, UNKNOWNS);
    add_scaled(residual, -step, image, UNKNOWNS);
    error = dot(residual, residual, UNKNOWNS);
    for (int i = 0; i < UNKNOWNS; i++) heading[i] = residual[i] + error / previous * heading[i];
  }
  return x[UNKNOWNS / 2 + SIDE / 2];
}

static Complex times(Complex a, Complex b) {
  return (Complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static void fourier(const Complex* in, Complex* out, int count, const Complex* roots) {
  int stride = POINTS / count, half = count / 2;
  if (count == 1) return (void)(*out = *in);
  fourier(in, out, half, roots);
  fourier(in + stride, out + half, half, roots);
  for (int i = 0; i < half; i++) {
    Complex even = out[i], odd = times(out[half + i], roots[i * stride]);
    out[i] = (Complex){even.re + odd.re, even.im + odd.im};
    out[half + i] = (Complex){even.re - odd.re, even.im - odd.im};
  }
}

// Squares a polynomial with small whole coefficients, so that rounding makes the result exact.
static uint32_t square_polynomial(void) {
  static Complex roots[POINTS / 2], signal[POINTS], spectrum[POINTS];
  for (int i = 0; i < POINTS / 2; i++)
    roots[i] = (Complex){cos(2 * M_PI * i / POINTS), sin(2 * M_PI * i / POINTS)};
  for (int i = 0; i < POINTS; i++)
    signal[i] = (Complex){i < POINTS / 2 ? floor(100 * uniform()) : 0, 0};
  fourier(signal, spectrum, POINTS, roots);
  for (int i = 0; i < POINTS; i++) spectrum[i] = times(spectrum[i], spectrum[i]);
  fourier(spectrum, signal, POINTS, roots);
  uint32_t checksum = 0;
  for (int i = 0; i < POINTS; i++)
    checksum = checksum * 31 + (uint32_t)lround(signal[i].re / POINTS);
  return checksum;
}

static double ripple(int steps) {
  static float fields[2][SIDE][SIDE];
  memset(fields, 0, sizeof fields);
  for (int y = 1; y < SIDE - 1; y++)
    for (int x = 1; x < SIDE - 1; x++) fields[0][y][x] = fields[1][y][x] = uniform();
  for (int step = 0; step < steps; step++) {
    float (*now)[SIDE] = fields[step % 2], (*other)[SIDE] = fields[1 - step % 2];
    for (int y = 1; y < SIDE - 1; y++)
      for (int x = 1; x < SIDE - 1; x++)
        other[y][x] = now[y][x] - other[y][x] +
                      0.25f * (now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1]);
  }
  return fields[0][SIDE / 2][SIDE / 3];
}

int main(void) {
  static Sparse plate;
  double dense = 0, sparse = 0;
  uint32_t squares = 0;
  build_plate(&plate);
  for (int i = 0; i < 24; i++) dense += solve_dense();
  for (int i = 0; i < 2; i++) sparse += solve_sparse(&plate);
  for (int i = 0; i < 100; i++) squares = squares * 31 + square_polynomial();
  printf("dense %.4f\nsparse %.4f\nsquares %08x\nripple %.4f\n", dense, sparse, squares,
         ripple(5000));
  return 0;
}
