#[accel::kernels(strikt, report = true, crate = "accel")]
fn misspelt() {}

#[accel::kernels]
struct NoFunction;

fn main() {
    misspelt();
}
