#![forbid(unsafe_code)]

#[accel::kernels]
fn permute(to: &mut [f32], from: &[f32], order: &[usize]) {
    #[accel(unsafe(independent))]
    for i in 0..from.len() {
        to[order[i]] = from[i];
    }
}

fn main() {}
