#[accel::kernels]
fn carried(a: &mut [f32]) {
    #[accel(parallel)]
    for i in 1..a.len() {
        a[i] = a[i - 1].sin();
    }
}

fn main() {}
