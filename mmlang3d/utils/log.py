"""The package's one logger. During a run, the runner passes its records on to mmengine's."""

import logging

logger = logging.getLogger("mmlang3d")
