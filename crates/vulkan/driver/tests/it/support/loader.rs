//! Instances on the loader, which sees the driver that cargo built beside the test.

use std::ffi::{CStr, c_void};
use std::path::Path;
use std::sync::{LazyLock, Mutex};
use std::{env, fs, mem, process};

use ash::prelude::VkResult;
use ash::{Entry, Instance, ext, vk};

const LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

static LOADER: LazyLock<Option<Entry>> = LazyLock::new(|| {
    let program = env::current_exe().unwrap();
    let library = program.with_file_name("liblanelift_vulkan.so");
    let manifest = Path::new(env!("CARGO_TARGET_TMPDIR")).join(program.file_name().unwrap()).with_extension("json");
    // Another process of this test may be reading it.
    let draft = manifest.with_extension(process::id().to_string());
    let driver = format!(r#"{{"library_path": {library:?}, "api_version": "1.2.0"}}"#);
    fs::write(&draft, format!(r#"{{"file_format_version": "1.0.0", "ICD": {driver}}}"#)).unwrap();
    fs::rename(draft, &manifest).unwrap();
    let others = env::var_os("VK_DRIVER_FILES").or(env::var_os("VK_ICD_FILENAMES"));
    // SAFETY: no test reaches C code, which reads the environment without a lock, before this has run.
    unsafe {
        env::set_var("VK_LOADER_LAYERS_DISABLE", "~implicit~");
        match others {
            Some(others) => {
                let others = env::split_paths(&others).filter(|other| *other != manifest);
                env::set_var("VK_DRIVER_FILES", env::join_paths(others.chain([manifest.clone()])).unwrap());
            }
            None => env::set_var("VK_ADD_DRIVER_FILES", manifest),
        }
        Entry::load().ok()
    }
});

/// The loader, or `None` if the test is skipped.
pub fn loader() -> Option<&'static Entry> {
    let has_layer = |entry: &&Entry| {
        let layers = unsafe { entry.enumerate_instance_layer_properties() }.unwrap();
        layers.iter().any(|layer| layer.layer_name_as_c_str() == Ok(LAYER))
    };
    let entry = LOADER.as_ref().filter(has_layer);
    if entry.is_none() {
        lanelift_testkit::skip("Vulkan's loader or validation layer is missing; install vulkan-validationlayers");
    }
    entry
}

#[derive(Clone, Copy, PartialEq)]
pub enum Checks {
    Validated,
    /// For what Vulkan forbids, and for measuring.
    None,
}

#[derive(Debug, Default)]
struct Log {
    driver: Mutex<Vec<String>>,
    layer: Mutex<Vec<String>>,
}

unsafe extern "system" fn keep(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    ty: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT,
    log: *mut c_void,
) -> vk::Bool32 {
    let (data, log) = unsafe { (&*data, &*log.cast::<Log>()) };
    let message = unsafe { data.message_as_c_str() }.unwrap().to_string_lossy().into();
    if unsafe { data.message_id_name_as_c_str() } == Some(c"lanelift") {
        log.driver.lock().unwrap().push(message);
    } else if ty.contains(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION) {
        log.layer.lock().unwrap().push(message);
    }
    vk::FALSE
}

/// An instance. Dropping it fails the test if the layer found fault, or the driver said what nobody expected.
pub struct Session {
    pub instance: Instance,
    pub entry: &'static Entry,
    messenger: vk::DebugUtilsMessengerEXT,
    log: Box<Log>,
}

impl Session {
    pub fn new(entry: &'static Entry, checks: Checks) -> VkResult<Session> {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
        let (layers, extensions) = ([LAYER.as_ptr()], [ext::debug_utils::NAME.as_ptr()]);
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_layer_names(if checks == Checks::Validated { &layers } else { &[] })
            .enabled_extension_names(&extensions);
        let (instance, log) = (unsafe { entry.create_instance(&info, None) }?, Box::<Log>::default());
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::GENERAL | vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(keep))
            .user_data((&raw const *log).cast_mut().cast());
        let messenger =
            unsafe { ext::debug_utils::Instance::new(entry, &instance).create_debug_utils_messenger(&info, None) }?;
        Ok(Session { instance, entry, messenger, log })
    }

    /// The device whose name starts so.
    pub fn find(&self, name: &str) -> Option<vk::PhysicalDevice> {
        unsafe { self.instance.enumerate_physical_devices() }.unwrap().into_iter().find(|&device| {
            let properties = unsafe { self.instance.get_physical_device_properties(device) };
            properties.device_name_as_c_str().unwrap().to_string_lossy().starts_with(name)
        })
    }

    /// Checks that the driver has sent one message since the last check, and that it has these words.
    #[track_caller]
    pub fn expect_message(&self, words: &str) {
        let messages = mem::take(&mut *self.log.driver.lock().unwrap());
        assert!(messages.len() == 1 && messages[0].contains(words), "{messages:?} should say {words:?}");
    }

    /// Destroys the messenger, so that messages go to standard error.
    pub fn stop_listening(&mut self) {
        let utilities = ext::debug_utils::Instance::new(self.entry, &self.instance);
        unsafe { utilities.destroy_debug_utils_messenger(mem::take(&mut self.messenger), None) };
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // After a failure the device is still there, and may still use the log.
        if std::thread::panicking() {
            eprintln!("{:#?}", Box::leak(mem::take(&mut self.log)));
            return;
        }
        if self.messenger != vk::DebugUtilsMessengerEXT::null() {
            self.stop_listening();
        }
        unsafe { self.instance.destroy_instance(None) };
        assert!(
            [&self.log.layer, &self.log.driver].iter().all(|list| list.lock().unwrap().is_empty()),
            "{:#?}",
            self.log
        );
    }
}
