// Kernels reach the items through a field that does not bring them back to the host.
use std::iter::Iter;

pub struct Array<T> { pub __items: Vec<T> }
impl<T> Array<T> {
    pub fn len(&self) -> usize { self.__items.len() }
    pub fn as_slice(&self) -> &[T] { self.__items.as_slice() }
    pub fn as_mut_slice(&mut self) -> &mut [T] { self.__items.as_mut_slice() }
    pub fn is_empty(&self) -> bool { self.__items.len() == 0 }
}
impl<T> std::ops::Deref for Array<T> { type Target = [T]; fn deref(&self) -> &[T] { self.__items.as_slice() } }
impl<T> std::ops::DerefMut for Array<T> { fn deref_mut(&mut self) -> &mut [T] { self.__items.as_mut_slice() } }
impl<T> IntoIterator for &Array<T> { type Item = &T; fn into_iter(self) -> Iter<&T> { self.__items.iter() } }
impl<T> IntoIterator for &mut Array<T> { type Item = &mut T; fn into_iter(self) -> Iter<&mut T> { self.__items.iter_mut() } }
impl<T> From<Vec<T>> for Array<T> { fn from(_: Vec<T>) -> Self { std::intrinsics::allocates() } }
impl<T> Clone for Array<T> { fn clone(&self) -> Self { std::intrinsics::allocates() } }
