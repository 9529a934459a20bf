from .correction import Correction as Correction
from .correction import correct as correct
from .explanation import explain as explain
from .model import BiasModel as BiasModel
from .model import load as load
from .training import Training as Training
from .training import train as train
