//! The user's Python: whether it suits, and running it with our package loaded.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{self, Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::{env, iter};

use anyhow::{Context, Result, bail, ensure};
use ascend_aot_build::{Folder, Live};
use serde_json::{Value, json};

macro_rules! package {
    ($($name:literal)*) => {
        &[$((concat!($name, ".py"), include_str!(concat!("package/", $name, ".py")))),*]
    };
}

const PACKAGE_NAME: &str = "ascend_aot_python";
const PACKAGE: &[(&str, &str)] = package!(
    "__init__" "compiler" "describe" "device" "driver" "errors" "jit" "launch" "link" "memory"
    "npu" "settings" "start" "stubs" "verify"
);

const PROBE: &str = "import importlib.util as u, sys; \
    print('python%d.%d' % sys.version_info[:2], u.find_spec('torch') is not None)";
const INSTALL_TORCH: &str = "-m pip install torch --index-url https://download.pytorch.org/whl/cpu";

/// A Python that suits, and a private folder with what it will load.
pub struct Interpreter {
    program: PathBuf,
    toolchain_packages: PathBuf,
    folder: Folder,
    open_folder: File,
}

impl Interpreter {
    pub fn prepare(program: &Path, compiler: &Live) -> Result<Self> {
        let toolchain_packages = compiler.packages()?;
        check(program, &toolchain_packages)?;
        let folder = compiler.folder()?;
        // Whoever reaches the socket can launch kernels as this user.
        fs::set_permissions(folder.path(), Permissions::from_mode(0o700))?;
        let package = folder.path().join(PACKAGE_NAME);
        fs::create_dir(&package)?;
        for (name, code) in PACKAGE {
            fs::write(package.join(name), code)?;
        }
        // Python imports this by itself, and so does any Python that the program starts.
        let start = format!("from {PACKAGE_NAME}.start import start\nstart()\n");
        fs::write(folder.path().join("sitecustomize.py"), start)?;
        Ok(Self {
            program: program.to_owned(),
            toolchain_packages,
            open_folder: File::open(folder.path())?,
            folder,
        })
    }

    /// A socket's path has at most 107 bytes, which the folder's own might exceed.
    pub fn socket(&self) -> String {
        format!("{}/socket", path_for_others(&self.open_folder))
    }

    /// Gives the exit status as a shell would.
    pub fn run(&self, mut settings: Value, arguments: &[OsString]) -> Result<i32> {
        let folder = &path::absolute(self.folder.path())?;
        settings["socket"] = json!(self.socket());
        settings["toolchain_packages"] = json!(self.toolchain_packages.to_string_lossy());
        fs::write(folder.join("settings.json"), settings.to_string())?;

        let users = env::var_os("PYTHONPATH").filter(|path| !path.is_empty());
        let path = iter::once(folder.to_owned()).chain(users.iter().flat_map(env::split_paths));
        let mut command = Command::new(&self.program);
        command
            .args(arguments)
            .env("PYTHONPATH", env::join_paths(path)?)
            .env("TRITON_CACHE_DIR", folder.join("triton-cache"))
            // Either would take the launches away from the emulator.
            .env("TORCH_DEVICE_BACKEND_AUTOLOAD", "0")
            .env_remove("TRITON_INTERPRET");
        let end_with_this_process = || {
            // SAFETY: it only sets an attribute of the calling process.
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM) };
            Ok(())
        };
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        let mut child = unsafe { command.pre_exec(end_with_this_process) }.spawn()?;
        // The terminal interrupts both processes. The program decides what follows.
        // SAFETY: ignoring a signal installs no handler.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
        let status = child.wait()?;
        Ok(status.code().unwrap_or(128 + status.signal().unwrap_or(0)))
    }
}

/// A path by which the user's other processes can open what this one has open.
pub fn path_for_others(file: &File) -> String {
    format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd())
}

/// Triton's native library loads only into the version that the toolchain was installed with.
fn check(program: &Path, toolchain_packages: &Path) -> Result<()> {
    let name = program.display();
    let probed = Command::new(program)
        .args(["-c", PROBE])
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run '{name}'; name your Python with --python"))?;
    let answer = String::from_utf8_lossy(&probed.stdout);
    let last_line = answer.lines().last().unwrap_or_default();
    let Some((version, has_torch @ ("True" | "False"))) = last_line.split_once(' ') else {
        bail!("'{name}' does not answer as Python 3 does; name your Python with --python");
    };
    let wanted = toolchain_packages.parent().and_then(Path::file_name);
    let wanted = wanted.unwrap_or_default().to_string_lossy();
    ensure!(
        version == wanted,
        "'{name}' is {version}, but the toolchain's Triton needs {wanted}; make a Python with \
         `{wanted} -m venv venv && venv/bin/python {INSTALL_TORCH}`, and pass --python venv/bin/python"
    );
    ensure!(
        has_torch == "True",
        "'{name}' has no PyTorch; install it with `{name} {INSTALL_TORCH}`, or name another Python \
         with --python"
    );
    Ok(())
}
