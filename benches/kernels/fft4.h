// One radix-4 stage over N numbers, with legs that are SPAN apart.

typedef struct { float re, im; } complex;

static inline complex turn(float re, float im, complex by) {
    return (complex){re * by.re + im * by.im, im * by.re - re * by.im};
}

static void run(const complex *restrict x, const complex *restrict w, complex *restrict y, int count) {
    for (int block = 0; block < count; block += 4 * SPAN)
        for (int j = 0; j < SPAN; j++) {
            int i = block + j;
            complex a = x[i], b = x[i + SPAN], c = x[i + 2 * SPAN], d = x[i + 3 * SPAN];
            complex s0 = {a.re + c.re, a.im + c.im}, d0 = {a.re - c.re, a.im - c.im};
            complex s1 = {b.re + d.re, b.im + d.im}, d1 = {d.im - b.im, b.re - d.re};
            y[i] = (complex){s0.re + s1.re, s0.im + s1.im};
            y[i + SPAN] = turn(s0.re - s1.re, s0.im - s1.im, w[SPAN + j]);
            y[i + 2 * SPAN] = turn(d0.re - d1.re, d0.im - d1.im, w[j]);
            y[i + 3 * SPAN] = turn(d0.re + d1.re, d0.im + d1.im, w[2 * SPAN + j]);
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), N * d->group_count[2]); }
