# The public names. lazy-loader reads this file too.
from . import surface as surface
from .coefficients import Coefficients as Coefficients
from .coefficients import load as load
from .errors import MlozError as MlozError
from .evaluation import compare as compare
from .evaluation import evaluate as evaluate
from .exchange import export_climatology as export_climatology
from .exchange import export_published as export_published
from .exchange import import_published as import_published
from .hosts.source_drop import generate as generate
from .inference.factory import stepper as stepper
from .inference.interface import Host as Host
from .inference.predict import predict as predict
from .stability.verdict import check as check
from .testbed.synth import synth as synth
from .training import train as train
from .transferring import transfer as transfer
