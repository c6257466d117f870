"""Every model's name, and what it needs. Reading this loads no torch."""

from typing import NamedTuple


class Model(NamedTuple):
    network: str
    """Its class, as module.Class in this package. Empty: it is for comparison only."""
    needs: tuple[str, ...] = ()
    """Of "views", "task", "history" and "sequences"."""


_VIEWS, _TASKS = ("views",), ("views", "task")

MODELS = {
    "cell": Model("cell.Cell"),
    "lr": Model("lr.Lr"),
    "fm": Model("fm.Fm"),
    "afm": Model("afm.Afm"),
    "ffm": Model("ffm.Ffm"),
    "wide-deep": Model("wide_deep.WideDeep"),
    "dcn": Model("dcn.Dcn"),
    "nfm": Model("nfm.Nfm"),
    "deepfm": Model("deepfm.DeepFm"),
    "ipnn": Model("pnn.Ipnn"),
    "opnn": Model("pnn.Opnn"),
    "xdeepfm": Model("xdeepfm.XDeepFm"),
    "autoint": Model("autoint.AutoInt"),
    "autogroup": Model("autogroup.AutoGroup"),
    "autofis-fm": Model("autofis.AutoFisFm"),
    "autofis-ipnn": Model("autofis.AutoFisIpnn"),
    "fnn": Model("fnn.Fnn"),
    "deep-crossing": Model("deep_crossing.DeepCrossing"),
    "dssm": Model("dssm.Dssm"),
    "youtube-dnn": Model("youtube_dnn.YoutubeDnn"),
    "def": Model("embedding_forest.EmbeddingForest"),
    "dcnv2": Model("dcn.DcnV2"),
    "finalmlp": Model("finalmlp.FinalMlp"),
    "lightgbm": Model(""),
    "hofm": Model("hofm.HigherOrderFm"),
    "exm": Model("exm.ExponentialMachine"),
    "svm": Model(""),
    "svm-poly": Model(""),
    "mvm": Model("mvm.Mvm", _VIEWS),
    "tf": Model("mvm.TensorFactorisation", _VIEWS),
    "sfm": Model("sfm.Sfm", _VIEWS),
    "stm": Model("stm.Stm", _VIEWS),
    "mfm": Model("mfm.MfmF", _TASKS),
    "mfm-t": Model("mfm.MfmT", _TASKS),
    "mfm-f": Model("mfm.MfmF", _TASKS),
    "mfm-f-s": Model("mfm.MfmFS", _TASKS),
    "din": Model("din.Din", ("history",)),
    "din-mean": Model("din.MeanPooling", ("history",)),
    "deepmood": Model("deepmood.MultiViewHead", ("sequences",)),
    "deepmood-fm": Model("deepmood.FmHead", ("sequences",)),
    "deepmood-fc": Model("deepmood.DenseHead", ("sequences",)),
}
