"""Each benchmark runs in a process of its own, and prints a Markdown table."""

import subprocess
import sys

NAMES = ("fits", "descent", "many", "errors_in_x", "features", "interfaces", "nist", "starts", "coverage")
NAMES += ("noise", "noise_cost", "stated_noise", "special", "systems", "differential", "hard", "components")
NAMES += ("startup", "drop_in", "thresholds", "processors", "groups", "options", "workbench")

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"There is no benchmark {name!r}. Use: {', '.join(NAMES)}.")
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-c", f"from benchmarks.{name} import run; run()"], check=True)
