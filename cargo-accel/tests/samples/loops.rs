mod shapes {
    pub struct Disc {
        radius: f32,
    }

    impl Disc {
        pub fn area(&self) -> f32 {
            3.14 * self.radius * self.radius
        }
    }
}

fn scale(größe: &mut [f32], by: f32) {
    for i in 0..größe.len() {
        let länge = größe[i] * by;
        größe[i] = länge;
    }
}

fn product(c: &mut [f32], a: &[f32], b: &[f32], n: usize) {
    for i in 0..n {
        for j in 0..n {
            let mut sum = 0.0;
            for k in 0..n {
                sum += a[i * n + k] * b[k * n + j];
            }
            c[i * n + j] = sum;
        }
    }
}

fn smooth(u: &mut Vec<f32>, next: &mut Vec<f32>, steps: usize) {
    for _ in 0..steps {
        for i in 1..u.len() - 1 {
            next[i] = 0.5 * (u[i - 1] + u[i + 1]);
        }
        std::mem::swap(u, next);
    }
}

fn chatty(a: &mut [f32]) {
    let mut i = 0;
    while i < a.len() {
        let mut pair = vec![0.0; 2];
        pair[0] = a[i];
        println!("at {i}");
        a[i] = pair[0] + pair[1];
        i += 1;
    }
}

fn chase(a: &mut [f32], to: &[usize]) {
    for i in 0..to.len() {
        a[to[i]] = a[to[i]].sin();
    }
}

fn areas(out: &mut [f32], discs: &[shapes::Disc]) {
    for (area, disc) in out.iter_mut().zip(discs) {
        *area = disc.area();
    }
}

const fn clear(a: &mut [u32]) {
    let mut i = 0;
    while i < a.len() {
        a[i] = 0;
        i += 1;
    }
}

fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

fn table(a: &mut [u32]) {
    for x in a.iter_mut() {
        *x = factorial(*x);
    }
}

fn shrink(a: &mut [u32], mut n: usize) {
    let mut i = 0;
    while i < n {
        n -= a[i] as usize;
        a[i] = 0;
        i += 1;
    }
}

fn settle(a: &mut [f32]) {
    while a[0] > 1.0 {
        scale(a, 0.5);
    }
}

#[cfg(test)]
fn only_in_tests(a: &mut [u32]) {
    a.fill(1);
}
