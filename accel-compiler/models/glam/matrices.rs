// The quaternions and matrices of `glam`. Those of `f32` follow its SSE2 code.

#[host(crate::Quat::from_xyzw(x, y, z, w))]
#[derive(Clone, Copy, PartialEq)]
pub struct Quat { pub x: f32, pub y: f32, pub z: f32, pub w: f32 }
#[derive(Clone, Copy, PartialEq)]
pub struct DQuat { pub x: f64, pub y: f64, pub z: f64, pub w: f64 }

#[host(crate::Mat2::from_cols(x_axis, y_axis))]
#[derive(Clone, Copy, PartialEq)]
pub struct Mat2 { pub x_axis: Vec2, pub y_axis: Vec2 }
macro_rules! columns {
    ($($M:ident $V:ident [$($c:ident)*])*) => { $(#[derive(Clone, Copy, PartialEq)] pub struct $M { $(pub $c: $V),* })* };
}
columns! {
    DMat2 DVec2 [x_axis y_axis]
    Mat3 Vec3 [x_axis y_axis z_axis] Mat3A Vec3A [x_axis y_axis z_axis] DMat3 DVec3 [x_axis y_axis z_axis]
    Mat4 Vec4 [x_axis y_axis z_axis w_axis] DMat4 DVec4 [x_axis y_axis z_axis w_axis]
}

macro_rules! products {
    ($($L:ident $R:ident $Out:ident $by:ident,)*) => {$(
        impl Mul<$R> for $L { type Output = $Out; fn mul(self, b: $R) -> $Out { self.$by(b) } }
        impl Mul<&$R> for $L { type Output = $Out; fn mul(self, b: &$R) -> $Out { self.$by(*b) } }
        impl Mul<$R> for &$L { type Output = $Out; fn mul(self, b: $R) -> $Out { self.$by(b) } }
        impl Mul<&$R> for &$L { type Output = $Out; fn mul(self, b: &$R) -> $Out { self.$by(*b) } }
    )*};
}

macro_rules! quaternions {
    ($($Q:ident $make:ident $T:ident $V2:ident $V3:ident $V4:ident $M3:ident $M4:ident,)*) => {$(
        pub const fn $make(x: $T, y: $T, z: $T, w: $T) -> $Q { $Q { x, y, z, w } }
        impl $Q {
            pub const IDENTITY: Self = Self::from_xyzw(0.0, 0.0, 0.0, 1.0);
            pub const fn from_xyzw(x: $T, y: $T, z: $T, w: $T) -> Self { Self { x, y, z, w } }
            pub const fn from_array(a: [$T; 4]) -> Self { Self::from_xyzw(a[0], a[1], a[2], a[3]) }
            pub const fn from_vec4(a: $V4) -> Self { Self::from_xyzw(a.x, a.y, a.z, a.w) }
            pub fn to_array(&self) -> [$T; 4] { self.lanes().to_array() }
            pub fn xyz(self) -> $V3 { self.lanes().truncate() }
            fn lanes(self) -> $V4 { $V4::new(self.x, self.y, self.z, self.w) }

            pub fn from_axis_angle(axis: $V3, angle: $T) -> Self {
                Self::from_vec4((axis * (angle * 0.5).sin()).extend((angle * 0.5).cos()))
            }
            pub fn from_scaled_axis(axis: $V3) -> Self {
                let angle = axis.length();
                if angle == 0.0 { Self::IDENTITY } else { Self::from_axis_angle(axis / angle, angle) }
            }
            pub fn from_rotation_x(angle: $T) -> Self { Self::from_xyzw((angle * 0.5).sin(), 0.0, 0.0, (angle * 0.5).cos()) }
            pub fn from_rotation_y(angle: $T) -> Self { Self::from_xyzw(0.0, (angle * 0.5).sin(), 0.0, (angle * 0.5).cos()) }
            pub fn from_rotation_z(angle: $T) -> Self { Self::from_xyzw(0.0, 0.0, (angle * 0.5).sin(), (angle * 0.5).cos()) }
            pub fn from_euler<E>(order: E, a: $T, b: $T, c: $T) -> Self { host_only() }
            pub fn from_rotation_arc(a: $V3, b: $V3) -> Self { host_only() }
            pub fn from_mat3(a: &$M3) -> Self { host_only() }
            pub fn from_mat4(a: &$M4) -> Self { host_only() }
            pub fn slerp(self, b: Self, share: $T) -> Self { host_only() }

            pub fn conjugate(self) -> Self { Self::from_xyzw(-self.x, -self.y, -self.z, self.w) }
            pub fn inverse(self) -> Self { self.conjugate() }
            pub fn dot(self, b: Self) -> $T { self.lanes().dot(b.lanes()) }
            pub fn length(self) -> $T { self.lanes().length() }
            pub fn length_squared(self) -> $T { self.lanes().length_squared() }
            pub fn length_recip(self) -> $T { self.lanes().length_recip() }
            pub fn normalize(self) -> Self { Self::from_vec4(self.lanes().normalize()) }
            pub fn is_normalized(self) -> bool { self.lanes().is_normalized() }
            pub fn is_finite(self) -> bool { self.lanes().is_finite() }
            pub fn is_nan(self) -> bool { self.lanes().is_nan() }
            pub fn lerp(self, b: Self, share: $T) -> Self {
                let near = if self.faces(b) { b.lanes() } else { -b.lanes() };
                Self::from_vec4(self.lanes().lerp(near, share)).normalize()
            }
            pub fn mul_vec3(self, b: $V3) -> $V3 {
                let (axis, w) = (self.xyz(), self.w);
                b * (w * w - axis.dot(axis)) + axis * (b.dot(axis) * 2.0) + axis.cross(b) * (w * 2.0)
            }
            fn scaled(self, b: $T) -> Self { Self::from_vec4(self.lanes() * b) }
        }
        products!($Q $Q $Q mul_quat, $Q $V3 $V3 mul_vec3, $Q $T $Q scaled,);
        impl MulAssign<$Q> for $Q { fn mul_assign(&mut self, b: $Q) { *self = self.mul_quat(b); } }
        impl Add<$Q> for $Q { type Output = $Q; fn add(self, b: $Q) -> $Q { $Q::from_vec4(self.lanes() + b.lanes()) } }
        impl Sub<$Q> for $Q { type Output = $Q; fn sub(self, b: $Q) -> $Q { $Q::from_vec4(self.lanes() - b.lanes()) } }
        impl Div<$T> for $Q { type Output = $Q; fn div(self, b: $T) -> $Q { $Q::from_vec4(self.lanes() / b) } }
        impl Neg for $Q { type Output = $Q; fn neg(self) -> $Q { $Q::from_vec4(-self.lanes()) } }
        impl Default for $Q { fn default() -> $Q { $Q::IDENTITY } }
        impl From<$Q> for $V4 { fn from(a: $Q) -> $V4 { a.lanes() } }
    )*};
}
quaternions!(Quat quat f32 Vec2 Vec3 Vec4 Mat3 Mat4, DQuat dquat f64 DVec2 DVec3 DVec4 DMat3 DMat4,);

impl Quat {
    fn faces(self, b: Self) -> bool { self.dot(b).is_sign_positive() }
    pub fn mul_vec3a(self, b: Vec3A) -> Vec3A { self.mul_vec3(b.to_vec3()).to_vec3a() }
    pub fn mul_quat(self, b: Self) -> Self {
        let (x, y, z, w) = (self.x, self.y, self.z, self.w);
        Self::from_xyzw(
            (w * b.x + x * b.w) + (y * b.z - z * b.y),
            (w * b.y - x * b.z) + (y * b.w + z * b.x),
            (w * b.z + x * b.y) + (z * b.w - y * b.x),
            (w * b.w - x * b.x) + (-(y * b.y) - z * b.z),
        )
    }
}
impl DQuat {
    fn faces(self, b: Self) -> bool { self.dot(b) >= 0.0 }
    pub fn mul_quat(self, b: Self) -> Self {
        let (x, y, z, w) = (self.x, self.y, self.z, self.w);
        Self::from_xyzw(
            w * b.x + x * b.w + y * b.z - z * b.y,
            w * b.y - x * b.z + y * b.w + z * b.x,
            w * b.z + x * b.y - y * b.x + z * b.w,
            w * b.w - x * b.x - y * b.y - z * b.z,
        )
    }
}

macro_rules! matrices {
    ($($M:ident $make:ident $V:ident $T:ident $N:literal $All:literal $by_vector:ident $by_matrix:ident
       [$($c:ident $lane:ident $Axis:ident $at:tt)*];)*) => {$(
        pub const fn $make($($c: $V),*) -> $M { $M { $($c),* } }
        impl $M {
            pub const ZERO: Self = Self { $($c: $V::ZERO),* };
            pub const IDENTITY: Self = Self { $($c: $V::$Axis),* };
            pub const fn from_cols($($c: $V),*) -> Self { Self { $($c),* } }
            pub const fn from_cols_array_2d(a: &[[$T; $N]; $N]) -> Self { Self { $($c: $V::from_array(a[$at])),* } }
            pub const fn from_cols_array(a: &[$T; $All]) -> Self {
                Self { $($c: $V::from_array(std::array::from_fn(|i| a[$at * $N + i]))),* }
            }
            pub const fn to_cols_array_2d(&self) -> [[$T; $N]; $N] { [$(self.$c.to_array()),*] }
            pub const fn to_cols_array(&self) -> [$T; $All] {
                let all = self.to_cols_array_2d();
                std::array::from_fn(|i| all[i / $N][i % $N])
            }
            fn diagonal_of(a: [$T; $N]) -> Self { Self { $($c: $V { $lane: a[$at], ..$V::ZERO }),* } }
            pub fn col(&self, i: usize) -> $V { match i { $($at => self.$c,)* _ => panic!() } }
            pub fn row(&self, i: usize) -> $V { self.transpose().col(i) }
            fn across(&self, pick: impl Fn($V) -> $T) -> $V { $V::new($(pick(self.$c)),*) }
            pub fn transpose(&self) -> Self { Self { $($c: self.across(|a| a.$lane)),* } }
            pub fn is_finite(&self) -> bool { $(self.$c.is_finite())&* }
            pub fn is_nan(&self) -> bool { $(self.$c.is_nan())|* }

            pub fn $by_vector(&self, b: $V) -> $V { sum!($(self.$c * b.$lane),*) }
            pub fn $by_matrix(&self, b: &Self) -> Self { self.times(*b) }
            pub fn mul_scalar(&self, b: $T) -> Self { Self { $($c: self.$c * b),* } }
            fn times(self, b: Self) -> Self { Self { $($c: self.$by_vector(b.$c)),* } }
        }
        products!($M $M $M times, $M $V $V $by_vector, $M $T $M mul_scalar,);
        impl Mul<$M> for $T { type Output = $M; fn mul(self, b: $M) -> $M { b.mul_scalar(self) } }
        impl Div<$T> for $M { type Output = $M; fn div(self, b: $T) -> $M { $M { $($c: self.$c / b),* } } }
        impl Add<$M> for $M { type Output = $M; fn add(self, b: $M) -> $M { $M { $($c: self.$c + b.$c),* } } }
        impl Sub<$M> for $M { type Output = $M; fn sub(self, b: $M) -> $M { $M { $($c: self.$c - b.$c),* } } }
        impl Neg for $M { type Output = $M; fn neg(self) -> $M { $M { $($c: -self.$c),* } } }
        impl AddAssign<$M> for $M { fn add_assign(&mut self, b: $M) { *self = *self + b; } }
        impl SubAssign<$M> for $M { fn sub_assign(&mut self, b: $M) { *self = *self - b; } }
        impl MulAssign<$M> for $M { fn mul_assign(&mut self, b: $M) { *self = self.times(b); } }
        impl MulAssign<$T> for $M { fn mul_assign(&mut self, b: $T) { *self = self.mul_scalar(b); } }
        impl Sum<$M> for $M { fn sum<I>(items: I) -> $M { items.fold($M::ZERO, |a, b| a + b) } }
        impl Default for $M { fn default() -> $M { $M::IDENTITY } }
    )*};
}
matrices! {
    Mat2 mat2 Vec2 f32 2 4 mul_vec2 mul_mat2 [x_axis x X 0 y_axis y Y 1];
    DMat2 dmat2 DVec2 f64 2 4 mul_vec2 mul_mat2 [x_axis x X 0 y_axis y Y 1];
    Mat3 mat3 Vec3 f32 3 9 mul_vec3 mul_mat3 [x_axis x X 0 y_axis y Y 1 z_axis z Z 2];
    Mat3A mat3a Vec3A f32 3 9 mul_vec3a mul_mat3 [x_axis x X 0 y_axis y Y 1 z_axis z Z 2];
    DMat3 dmat3 DVec3 f64 3 9 mul_vec3 mul_mat3 [x_axis x X 0 y_axis y Y 1 z_axis z Z 2];
    Mat4 mat4 Vec4 f32 4 16 mul_vec4 mul_mat4 [x_axis x X 0 y_axis y Y 1 z_axis z Z 2 w_axis w W 3];
    DMat4 dmat4 DVec4 f64 4 16 mul_vec4 mul_mat4 [x_axis x X 0 y_axis y Y 1 z_axis z Z 2 w_axis w W 3];
}

macro_rules! two_by_two {
    ($($M:ident $V:ident $T:ident,)*) => {$(
        impl $M {
            pub fn from_diagonal(a: $V) -> Self { Self::diagonal_of(a.to_array()) }
            pub fn from_angle(angle: $T) -> Self { Self::from_cols($V::from_angle(angle), $V::from_angle(angle).perp()) }
            pub fn from_scale_angle(scale: $V, angle: $T) -> Self {
                let turn = Self::from_angle(angle);
                Self::from_cols(turn.x_axis * scale.x, turn.y_axis * scale.y)
            }
            pub fn determinant(&self) -> $T { self.x_axis.perp_dot(self.y_axis) }
            pub fn inverse(&self) -> Self {
                let (a, b) = (self.x_axis, self.y_axis);
                Self::from_cols($V::new(b.y, -a.y), $V::new(-b.x, a.x)) * (1.0 / self.determinant())
            }
        }
    )*};
}
two_by_two!(Mat2 Vec2 f32, DMat2 DVec2 f64,);

// `$V` is the type of a column, and `$V3` that of an argument.
macro_rules! three_by_three {
    ($($M:ident $V:ident $T:ident $V2:ident $V3:ident $Q:ident $M4:ident,)*) => {$(
        impl $M {
            fn of(a: [$T; 3], b: [$T; 3], c: [$T; 3]) -> Self { Self::from_cols($V::from_array(a), $V::from_array(b), $V::from_array(c)) }
            pub fn from_diagonal(a: $V3) -> Self { Self::diagonal_of(a.to_array()) }
            pub fn from_scale(a: $V2) -> Self { Self::diagonal_of([a.x, a.y, 1.0]) }
            pub fn from_translation(a: $V2) -> Self { Self::from_cols($V::X, $V::Y, $V::new(a.x, a.y, 1.0)) }
            pub fn from_mat4(a: $M4) -> Self {
                Self::of(a.x_axis.truncate().to_array(), a.y_axis.truncate().to_array(), a.z_axis.truncate().to_array())
            }
            pub fn from_angle(angle: $T) -> Self { Self::from_rotation_z(angle) }
            pub fn from_rotation_x(angle: $T) -> Self {
                let (sin, cos) = angle.sin_cos();
                Self::of([1.0, 0.0, 0.0], [0.0, cos, sin], [0.0, -sin, cos])
            }
            pub fn from_rotation_y(angle: $T) -> Self {
                let (sin, cos) = angle.sin_cos();
                Self::of([cos, 0.0, -sin], [0.0, 1.0, 0.0], [sin, 0.0, cos])
            }
            pub fn from_rotation_z(angle: $T) -> Self {
                let (sin, cos) = angle.sin_cos();
                Self::of([cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0])
            }
            pub fn from_axis_angle(axis: $V3, angle: $T) -> Self {
                let (sin, cos) = angle.sin_cos();
                let (skew, rest) = (axis * sin, 1.0 - cos);
                let own = axis * axis * rest + cos;
                let (xy, xz, yz) = (axis.x * axis.y * rest, axis.x * axis.z * rest, axis.y * axis.z * rest);
                Self::of([own.x, xy + skew.z, xz - skew.y], [xy - skew.z, own.y, yz + skew.x], [xz + skew.y, yz - skew.x, own.z])
            }
            pub fn from_quat(turn: $Q) -> Self {
                let twice = turn.xyz() + turn.xyz();
                let (x, y, z, w) = (twice * turn.x, twice * turn.y, twice * turn.z, twice * turn.w);
                Self::of(
                    [1.0 - (y.y + z.z), x.y + w.z, x.z - w.y],
                    [x.y - w.z, 1.0 - (x.x + z.z), y.z + w.x],
                    [x.z + w.y, y.z - w.x, 1.0 - (x.x + y.y)],
                )
            }
            pub fn from_euler<E>(order: E, a: $T, b: $T, c: $T) -> Self { host_only() }
            pub fn from_scale_angle_translation(scale: $V2, angle: $T, shift: $V2) -> Self { host_only() }

            pub fn determinant(&self) -> $T { self.z_axis.dot(self.x_axis.cross(self.y_axis)) }
            pub fn inverse(&self) -> Self {
                let (x, y, z) = (self.x_axis, self.y_axis, self.z_axis);
                Self::from_cols(y.cross(z), z.cross(x), x.cross(y)).transpose() * (1.0 / self.determinant())
            }
            pub fn transform_vector2(&self, b: $V2) -> $V2 { self.x_axis.truncate() * b.x + self.y_axis.truncate() * b.y }
            pub fn transform_point2(&self, b: $V2) -> $V2 { self.transform_vector2(b) + self.z_axis.truncate() }
        }
    )*};
}
three_by_three! {
    Mat3 Vec3 f32 Vec2 Vec3 Quat Mat4, Mat3A Vec3A f32 Vec2 Vec3 Quat Mat4, DMat3 DVec3 f64 DVec2 DVec3 DQuat DMat4,
}

macro_rules! four_by_four {
    ($($M:ident $V:ident $T:ident $V3:ident $Q:ident $M3:ident,)*) => {$(
        impl $M {
            pub fn from_diagonal(a: $V) -> Self { Self::diagonal_of(a.to_array()) }
            pub fn from_scale(a: $V3) -> Self { Self::from_diagonal(a.extend(1.0)) }
            pub fn from_translation(a: $V3) -> Self { Self::from_cols($V::X, $V::Y, $V::Z, a.extend(1.0)) }
            pub fn from_mat3(a: $M3) -> Self { Self::from_cols(a.x_axis.extend(0.0), a.y_axis.extend(0.0), a.z_axis.extend(0.0), $V::W) }
            pub fn from_quat(turn: $Q) -> Self { Self::from_mat3($M3::from_quat(turn)) }
            pub fn from_axis_angle(axis: $V3, angle: $T) -> Self { Self::from_mat3($M3::from_axis_angle(axis, angle)) }
            pub fn from_rotation_x(angle: $T) -> Self { Self::from_mat3($M3::from_rotation_x(angle)) }
            pub fn from_rotation_y(angle: $T) -> Self { Self::from_mat3($M3::from_rotation_y(angle)) }
            pub fn from_rotation_z(angle: $T) -> Self { Self::from_mat3($M3::from_rotation_z(angle)) }
            pub fn from_rotation_translation(turn: $Q, shift: $V3) -> Self {
                let a = Self::from_quat(turn);
                Self { w_axis: shift.extend(1.0), ..a }
            }
            pub fn from_scale_rotation_translation(scale: $V3, turn: $Q, shift: $V3) -> Self {
                let a = Self::from_quat(turn);
                Self::from_cols(a.x_axis * scale.x, a.y_axis * scale.y, a.z_axis * scale.z, shift.extend(1.0))
            }
            pub fn from_euler<E>(order: E, a: $T, b: $T, c: $T) -> Self { host_only() }
            pub fn look_at_lh(eye: $V3, centre: $V3, up: $V3) -> Self { host_only() }
            pub fn look_at_rh(eye: $V3, centre: $V3, up: $V3) -> Self { host_only() }
            pub fn look_to_lh(eye: $V3, ahead: $V3, up: $V3) -> Self { host_only() }
            pub fn look_to_rh(eye: $V3, ahead: $V3, up: $V3) -> Self { host_only() }
            pub fn perspective_lh(angle: $T, aspect: $T, near: $T, far: $T) -> Self { host_only() }
            pub fn perspective_rh(angle: $T, aspect: $T, near: $T, far: $T) -> Self { host_only() }
            pub fn perspective_rh_gl(angle: $T, aspect: $T, near: $T, far: $T) -> Self { host_only() }
            pub fn orthographic_lh(left: $T, right: $T, bottom: $T, top: $T, near: $T, far: $T) -> Self { host_only() }
            pub fn orthographic_rh(left: $T, right: $T, bottom: $T, top: $T, near: $T, far: $T) -> Self { host_only() }
            pub fn orthographic_rh_gl(left: $T, right: $T, bottom: $T, top: $T, near: $T, far: $T) -> Self { host_only() }

            fn adjugate(&self) -> Self {
                let rows = self.transpose();
                let (a, b, c, d) = (rows.x_axis, rows.y_axis, rows.z_axis, rows.w_axis);
                let minors = |p: $V, q: $V| p.zzyy() * q.wwwz() - p.wwwz() * q.zzyy();
                let cofactors = |p: $V, q: $V, r: $V| {
                    (p.yxxx() * minors(q, r) - q.yxxx() * minors(p, r) + r.yxxx() * minors(p, q)) * $V::new(1.0, -1.0, 1.0, -1.0)
                };
                Self::from_cols(cofactors(b, c, d), -cofactors(a, c, d), cofactors(a, b, d), -cofactors(a, b, c))
            }
            pub fn determinant(&self) -> $T { self.x_axis.dot(self.adjugate().across(|a| a.x)) }
            pub fn inverse(&self) -> Self {
                let adjugate = self.adjugate();
                adjugate * (1.0 / self.x_axis.dot(adjugate.across(|a| a.x)))
            }

            fn linear(&self, b: $V3) -> $V { self.x_axis * b.x + self.y_axis * b.y + self.z_axis * b.z }
            pub fn transform_vector3(&self, b: $V3) -> $V3 { self.linear(b).truncate() }
            pub fn transform_point3(&self, b: $V3) -> $V3 { (self.linear(b) + self.w_axis).truncate() }
            pub fn project_point3(&self, b: $V3) -> $V3 {
                let a = self.linear(b) + self.w_axis;
                a.truncate() / a.w
            }
        }
    )*};
}
four_by_four!(Mat4 Vec4 f32 Vec3 Quat Mat3, DMat4 DVec4 f64 DVec3 DQuat DMat3,);

impl Mat3 {
    pub fn mul_vec3a(&self, b: Vec3A) -> Vec3A { self.mul_vec3(b.to_vec3()).to_vec3a() }
}
impl Mat3A {
    pub fn mul_vec3(&self, b: Vec3) -> Vec3 { self.mul_vec3a(b.to_vec3a()).to_vec3() }
}
impl Mat4 {
    pub fn transform_vector3a(&self, b: Vec3A) -> Vec3A { self.transform_vector3(b.to_vec3()).to_vec3a() }
    pub fn transform_point3a(&self, b: Vec3A) -> Vec3A { self.transform_point3(b.to_vec3()).to_vec3a() }
    pub fn project_point3a(&self, b: Vec3A) -> Vec3A { self.project_point3(b.to_vec3()).to_vec3a() }
}
products!(Quat Vec3A Vec3A mul_vec3a, Mat3 Vec3A Vec3A mul_vec3a, Mat3A Vec3 Vec3 mul_vec3,);
