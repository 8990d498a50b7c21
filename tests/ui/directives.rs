#[accel::kernels]
fn misspelt(a: &mut [f32]) {
    #[accel(paralel)]
    for _ in 0..1 {}
    #[accel(independent)]
    for _ in 0..1 {}
    #[accel(unsafe(parallel))]
    for _ in 0..1 {}
    #[accel(seq, parallel)]
    for _ in 0..1 {}
    #[accel(seq = 1)]
    for _ in 0..1 {}
    #[accel]
    for _ in 0..1 {}
    #[accel(seq)]
    let _ = a;
}

fn main() {}
