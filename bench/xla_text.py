"""Times XLA's parser and printer on HLO text from stdin, and prints their median seconds as JSON. Needs jaxlib."""

import json
import statistics
import sys
import timeit

from jaxlib import _hlo

text, runs = sys.stdin.read(), int(sys.argv[1])
module = _hlo.hlo_module_from_text(text)
steps = {"parse": lambda: _hlo.hlo_module_from_text(text), "print": module.to_string}
print(json.dumps({name: statistics.median(timeit.repeat(step, number=1, repeat=runs)) for name, step in steps.items()}))
