impl<T> Option<T> {
    pub fn is_some(&self) -> bool { if let Some(_) = self { true } else { false } }
    pub fn is_none(&self) -> bool { !self.is_some() }
    pub fn as_ref(&self) -> Option<&T> { if let Some(value) = self { Some(value) } else { None } }
    pub fn as_mut(&mut self) -> Option<&mut T> { if let Some(value) = self { Some(value) } else { None } }
    #[intrinsic] pub fn unwrap(self) -> T {}
    pub fn expect<M>(self, _: M) -> T { self.unwrap() }
    pub fn unwrap_or(self, default: T) -> T { if let Some(value) = self { value } else { default } }
    pub fn unwrap_or_else(self, make: impl FnOnce() -> T) -> T { if let Some(value) = self { value } else { make() } }
    pub fn unwrap_or_default(self) -> T { self.unwrap_or_else(|| Default::default()) }
    pub fn map<U>(self, f: impl FnOnce(T) -> U) -> Option<U> { if let Some(value) = self { Some(f(value)) } else { None } }
    pub fn map_or<U>(self, default: U, f: impl FnOnce(T) -> U) -> U { if let Some(value) = self { f(value) } else { default } }
    pub fn map_or_else<U>(self, make: impl FnOnce() -> U, f: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self { f(value) } else { make() }
    }
    pub fn and_then<U>(self, f: impl FnOnce(T) -> Option<U>) -> Option<U> { self.map_or(None, f) }
    pub fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool { self.map_or(false, test) }
    pub fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool { self.map_or(true, test) }
    pub fn filter(self, test: impl FnOnce(&T) -> bool) -> Self { self.and_then(|value| test(&value).then_some(value)) }
    pub fn ok_or<E>(self, error: E) -> Result<T, E> { self.ok_or_else(|| error) }
    pub fn ok_or_else<E>(self, make: impl FnOnce() -> E) -> Result<T, E> { if let Some(value) = self { Ok(value) } else { Err(make()) } }
    pub fn or(self, other: Self) -> Self { if self.is_some() { self } else { other } }
    pub fn or_else(self, make: impl FnOnce() -> Self) -> Self { if self.is_some() { self } else { make() } }
    pub fn zip<U>(self, other: Option<U>) -> Option<(T, U)> { self.and_then(|a| other.map(|b| (a, b))) }
    pub fn take(&mut self) -> Self { std::mem::replace(self, None) }
}

impl<T> Option<&T> {
    pub fn copied(self) -> Option<T> { self.map(|value| *value) }
    pub fn cloned(self) -> Option<T> { self.map(|value| Clone::clone(value)) }
}

impl<T> IntoIterator for Option<T> {
    type Item = T;
    fn into_iter(self) -> std::iter::Iter<T> {
        intrinsics::generate(|emit| if let Some(value) = self { emit(value) })
    }
}

pub mod result {
    #[derive(Clone, PartialEq)]
    pub enum Result<T, E> {
        Ok(T),
        Err(E),
    }
    impl<T, E> Result<T, E> {
        pub fn ok(self) -> Option<T> { if let Ok(value) = self { Some(value) } else { None } }
        pub fn map_or<U>(self, default: U, f: impl FnOnce(T) -> U) -> U { self.ok().map_or(default, f) }
        pub fn is_ok(&self) -> bool { matches!(self, Ok(_)) }
        pub fn is_err(&self) -> bool { !self.is_ok() }
        pub fn unwrap(self) -> T { self.ok().unwrap() }
        pub fn expect<M>(self, _: M) -> T { self.unwrap() }
        pub fn unwrap_or_else(self, make: impl FnOnce(E) -> T) -> T { match self { Ok(value) => value, Err(error) => make(error) } }
        pub fn unwrap_or(self, default: T) -> T { self.ok().unwrap_or(default) }
    }
}
