// Written by coefficients.py.

// Each is the sum of its parts.
const rs_HALF_PI_f32 = vec2(1.57079637e+00f, -4.37113883e-08f);
const rs_THIRD_f32 = vec2(3.33333343e-01f, -9.93410776e-09f);
const rs_LOG2_E_f32 = vec2(1.44269502e+00f, 1.92596303e-08f);
const rs_LOG10_E_f32 = vec2(4.34294492e-01f, -1.01030500e-08f);
// All parts but the last are short, so that small multiples of them are exact.
const rs_LN_2_f32 = vec2(6.93145752e-01f, 1.42860677e-06f);
const rs_QUARTER_TURN_f32 = vec3(1.57080078e+00f, -4.41074371e-06f, -4.37113883e-08f);

// The binary digits of 2 / pi. The point follows the first word.
const rs_TWO_OVER_PI_f32 = array(
    0x00000000u, 0xA2F9836Eu, 0x4E441529u, 0xFC2757D1u,
    0xF534DDC0u, 0xDB629599u, 0x3C439041u, 0xFE5163ABu,
);

// exp(x) = 1 + x + x^2 P(x)
fn rs_exp_polynomial_f32(x: f32) -> f32 {
    var p = fma(1.98917769e-04f, x, 1.39336870e-03f);
    p = fma(p, x, 8.33330955e-03f);
    p = fma(p, x, 4.16664630e-02f);
    p = fma(p, x, 1.66666672e-01f);
    return fma(p, x, 5.00000000e-01f);
}

// atanh(s) = s + s^3 P(s^2)
fn rs_atanh_polynomial_f32(x: f32) -> f32 {
    var p = fma(1.47901997e-01f, x, 1.99943855e-01f);
    return fma(p, x, 3.33333433e-01f);
}

// atanh(s) = s + s^3 / 3 + s^5 P(s^2)
fn rs_atanh_fine_polynomial_f32(x: f32) -> f32 {
    var p = fma(9.56038907e-02f, x, 1.11023754e-01f);
    p = fma(p, x, 1.42857656e-01f);
    return fma(p, x, 2.00000003e-01f);
}

// sin(r) = r + r^3 P(r^2)
fn rs_sin_polynomial_f32(x: f32) -> f32 {
    var p = fma(-1.95866058e-04f, x, 8.33274238e-03f);
    return fma(p, x, -1.66666642e-01f);
}

// cos(r) = 1 - r^2 / 2 + r^4 P(r^2)
fn rs_cos_polynomial_f32(x: f32) -> f32 {
    var p = fma(2.45466545e-05f, x, -1.38882967e-03f);
    return fma(p, x, 4.16666642e-02f);
}

// asin(s) = s + s^3 P(s^2)
fn rs_asin_polynomial_f32(x: f32) -> f32 {
    var p = fma(3.36908475e-02f, x, 1.71492379e-02f);
    p = fma(p, x, 3.11006624e-02f);
    p = fma(p, x, 4.45994027e-02f);
    p = fma(p, x, 7.50009418e-02f);
    return fma(p, x, 1.66666657e-01f);
}

// atan(t) = t + t^3 P(t^2)
fn rs_atan_polynomial_f32(x: f32) -> f32 {
    var p = fma(1.48869189e-03f, x, -9.14462935e-03f);
    p = fma(p, x, 2.63050012e-02f);
    p = fma(p, x, -4.89605144e-02f);
    p = fma(p, x, 7.03191459e-02f);
    p = fma(p, x, -8.93182680e-02f);
    p = fma(p, x, 1.10882618e-01f);
    p = fma(p, x, -1.42840043e-01f);
    p = fma(p, x, 1.99999496e-01f);
    return fma(p, x, -3.33333343e-01f);
}

// sinh(a) = a + a^3 P(a^2)
fn rs_sinh_polynomial_f32(x: f32) -> f32 {
    var p = fma(2.80628024e-06f, x, 1.98381022e-04f);
    p = fma(p, x, 8.33333936e-03f);
    return fma(p, x, 1.66666672e-01f);
}

// tanh(a) = a + a^3 P(a^2)
fn rs_tanh_polynomial_f32(x: f32) -> f32 {
    var p = fma(2.29274482e-03f, x, -8.34394526e-03f);
    p = fma(p, x, 2.17689183e-02f);
    p = fma(p, x, -5.39592579e-02f);
    p = fma(p, x, 1.33333042e-01f);
    return fma(p, x, -3.33333343e-01f);
}

// Each is the sum of its parts.
const rs_HALF_PI_f64 = vec2(1.5707963267948966e+00lf, 6.1232339957367660e-17lf);
const rs_THIRD_f64 = vec2(3.3333333333333331e-01lf, 1.8503717077085941e-17lf);
const rs_LOG2_E_f64 = vec2(1.4426950408889634e+00lf, 2.0355273740931033e-17lf);
const rs_LOG10_E_f64 = vec2(4.3429448190325182e-01lf, 1.0983196502167651e-17lf);
// All parts but the last are short, so that small multiples of them are exact.
const rs_LN_2_f64 = vec2(6.9314718055989033e-01lf, 5.4979230187083712e-14lf);
const rs_QUARTER_TURN_f64 = vec3(1.5707963407039642e+00lf, -1.3909067675399456e-08lf, 6.1232339957367660e-17lf);

// The binary digits of 2 / pi. The point follows the first word.
const rs_TWO_OVER_PI_f64 = array(
    0x0000000000000000lu, 0xA2F9836E4E441529lu, 0xFC2757D1F534DDC0lu, 0xDB6295993C439041lu,
    0xFE5163ABDEBBC561lu, 0xB7246E3A424DD2E0lu, 0x06492EEA09D1921Clu, 0xFE1DEB1CB129A73Elu,
    0xE88235F52EBB4484lu, 0xE99C7026B45F7E41lu, 0x3991D639835339F4lu, 0x9C845F8BBDF9283Blu,
    0x1FF897FFDE05980Flu, 0xEF2F118B5A0A6D1Flu, 0x6D367ECF27CB09B7lu, 0x4F463F669E5FEA2Dlu,
    0x7527BAC7EBE5F17Blu, 0x3D0739F78A5292EAlu, 0x6BFB5FB11F8D5D08lu, 0x56033046FC7B6BABlu,
);

// exp(x) = 1 + x + x^2 P(x)
fn rs_exp_polynomial_f64(x: f64) -> f64 {
    var p = fma(2.0915602937466240e-09lf, x, 2.5105260854637026e-08lf);
    p = fma(p, x, 2.7557271174573491e-07lf);
    p = fma(p, x, 2.7557255294799347e-06lf);
    p = fma(p, x, 2.4801587327845218e-05lf);
    p = fma(p, x, 1.9841269874903766e-04lf);
    p = fma(p, x, 1.3888888888882889e-03lf);
    p = fma(p, x, 8.3333333333261116e-03lf);
    p = fma(p, x, 4.1666666666666671e-02lf);
    p = fma(p, x, 1.6666666666666671e-01lf);
    return fma(p, x, 5.0000000000000000e-01lf);
}

// atanh(s) = s + s^3 P(s^2)
fn rs_atanh_polynomial_f64(x: f64) -> f64 {
    var p = fma(7.3085187743958252e-02lf, x, 7.6658370150839303e-02lf);
    p = fma(p, x, 9.0914452783478011e-02lf);
    p = fma(p, x, 1.1111105557572080e-01lf);
    p = fma(p, x, 1.4285714313047945e-01lf);
    p = fma(p, x, 1.9999999999949619e-01lf);
    return fma(p, x, 3.3333333333333348e-01lf);
}

// atanh(s) = s + s^3 / 3 + s^5 P(s^2)
fn rs_atanh_fine_polynomial_f64(x: f64) -> f64 {
    var p = fma(5.8618018114527055e-02lf, x, 5.8530978449406822e-02lf);
    p = fma(p, x, 6.6674031060503014e-02lf);
    p = fma(p, x, 7.6922974672989586e-02lf);
    p = fma(p, x, 9.0909091678270798e-02lf);
    p = fma(p, x, 1.1111111110827367e-01lf);
    p = fma(p, x, 1.4285714285714685e-01lf);
    return fma(p, x, 2.0000000000000001e-01lf);
}

// sin(r) = r + r^3 P(r^2)
fn rs_sin_polynomial_f64(x: f64) -> f64 {
    var p = fma(1.5917412836707387e-10lf, x, -2.5051121875169608e-08lf);
    p = fma(p, x, 2.7557316054593912e-06lf);
    p = fma(p, x, -1.9841269836665880e-04lf);
    p = fma(p, x, 8.3333333333308873e-03lf);
    return fma(p, x, -1.6666666666666666e-01lf);
}

// cos(r) = 1 - r^2 / 2 + r^4 P(r^2)
fn rs_cos_polynomial_f64(x: f64) -> f64 {
    var p = fma(-1.1382184214477529e-11lf, x, 2.0876140031390975e-09lf);
    p = fma(p, x, -2.7557317241727759e-07lf);
    p = fma(p, x, 2.4801587298707701e-05lf);
    p = fma(p, x, -1.3888888888887359e-03lf);
    return fma(p, x, 4.1666666666666664e-02lf);
}

// asin(s) = s + s^3 P(s^2)
fn rs_asin_polynomial_f64(x: f64) -> f64 {
    var p = fma(2.8757851367421566e-02lf, x, -1.4851887071247204e-02lf);
    p = fma(p, x, 1.7400879442694021e-02lf);
    p = fma(p, x, 5.4575067186403581e-03lf);
    p = fma(p, x, 1.0322814350185779e-02lf);
    p = fma(p, x, 1.1479177415184906e-02lf);
    p = fma(p, x, 1.3971212973552933e-02lf);
    p = fma(p, x, 1.7352392720869973e-02lf);
    p = fma(p, x, 2.2372172942149889e-02lf);
    p = fma(p, x, 3.0381944138531247e-02lf);
    p = fma(p, x, 4.4642857146355429e-02lf);
    p = fma(p, x, 7.4999999999984329e-02lf);
    return fma(p, x, 1.6666666666666669e-01lf);
}

// atan(t) = t + t^3 P(t^2)
fn rs_atan_polynomial_f64(x: f64) -> f64 {
    var p = fma(-1.1832505417555692e-05lf, x, 1.3687248531481220e-04lf);
    p = fma(p, x, -7.5184725269738216e-04lf);
    p = fma(p, x, 2.6229778919060892e-03lf);
    p = fma(p, x, -6.5756833441516990e-03lf);
    p = fma(p, x, 1.2756172907694298e-02lf);
    p = fma(p, x, -2.0238706986393514e-02lf);
    p = fma(p, x, 2.7567942297344678e-02lf);
    p = fma(p, x, -3.3750132001619734e-02lf);
    p = fma(p, x, 3.8726402140426323e-02lf);
    p = fma(p, x, -4.3081196553304710e-02lf);
    p = fma(p, x, 4.7520867735766560e-02lf);
    p = fma(p, x, -5.2612657357094542e-02lf);
    p = fma(p, x, 5.8820749563712943e-02lf);
    p = fma(p, x, -6.6666364357776925e-02lf);
    p = fma(p, x, 7.6923053546786552e-02lf);
    p = fma(p, x, -9.0909089695574027e-02lf);
    p = fma(p, x, 1.1111111107234799e-01lf);
    p = fma(p, x, -1.4285714285648404e-01lf);
    p = fma(p, x, 1.9999999999999554e-01lf);
    return fma(p, x, -3.3333333333333331e-01lf);
}

// sinh(a) = a + a^3 P(a^2)
fn rs_sinh_polynomial_f64(x: f64) -> f64 {
    var p = fma(7.7461785930188273e-13lf, x, 1.6057679623801638e-10lf);
    p = fma(p, x, 2.5052117695907823e-08lf);
    p = fma(p, x, 2.7557319191381816e-06lf);
    p = fma(p, x, 1.9841269841324198e-04lf);
    p = fma(p, x, 8.3333333333332985e-03lf);
    return fma(p, x, 1.6666666666666666e-01lf);
}

// tanh(a) = a + a^3 P(a^2)
fn rs_tanh_polynomial_f64(x: f64) -> f64 {
    var p = fma(6.4851634827931130e-06lf, x, -3.1201101425797402e-05lf);
    p = fma(p, x, 9.2571161295567687e-05lf);
    p = fma(p, x, -2.3759064960555620e-04lf);
    p = fma(p, x, 5.8966065777570434e-04lf);
    p = fma(p, x, -1.4557754120478055e-03lf);
    p = fma(p, x, 3.5921217511549622e-03lf);
    p = fma(p, x, -8.8632351032408782e-03lf);
    p = fma(p, x, 2.1869488519008305e-02lf);
    p = fma(p, x, -5.3968253967896992e-02lf);
    p = fma(p, x, 1.3333333333333042e-01lf);
    return fma(p, x, -3.3333333333333331e-01lf);
}
