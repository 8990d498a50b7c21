#[derive(accel::Element)]
union Bits {
    whole: u32,
    float: f32,
}

fn main() {}
