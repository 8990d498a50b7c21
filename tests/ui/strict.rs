fn logged(x: f32) -> f32 {
    println!("{x}");
    x
}

#[accel::kernels(strict)]
fn sequential(a: &mut [f32]) {
    for _ in 0..10 {
        for x in a.iter_mut() {
            *x = logged(*x);
        }
    }
}

#[accel::kernels(strict)]
const fn constant() {
    while false {}
}

fn main() {}
