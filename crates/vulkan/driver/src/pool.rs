//! Command pools and descriptor pools.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ash::vk;

use crate::error::Result;
use crate::lock;

/// Owns objects until they are freed, or it is reset or destroyed. It knows them by their addresses.
pub struct Pool<T> {
    members: Mutex<HashMap<usize, Arc<T>>>,
    most: usize,
}

impl<T> Pool<T> {
    pub fn new(most: usize) -> Pool<T> {
        Pool { members: Mutex::default(), most }
    }

    /// Takes all of `objects`, or none.
    pub fn adopt(&self, objects: &[Arc<T>]) -> Result {
        let mut members = lock(&self.members);
        if members.len() + objects.len() > self.most {
            return Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY.into());
        }
        members.try_reserve(objects.len())?;
        members.extend(objects.iter().map(|object| (Arc::as_ptr(object).addr(), object.clone())));
        Ok(())
    }

    pub fn free(&self, address: usize) {
        lock(&self.members).remove(&address);
    }

    pub fn clear(&self) {
        lock(&self.members).clear();
    }

    pub fn for_each(&self, visit: impl Fn(&T)) {
        lock(&self.members).values().for_each(|member| visit(member));
    }
}
