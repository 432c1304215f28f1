"""The fields of PSS/E's records in each revision, with the manual's names and defaults."""

from ast import literal_eval
from functools import cache
from math import nan
from typing import Any, NamedTuple

NO_LIMIT = 9999.0  # PSS/E's default for a limit
HUGE = 1e30  # what any larger number is read as

_RATES = "RATE1=0.0 RATE2=0.0 RATE3=0.0"
_MORE_RATES = " ".join(f"rate{n}=0.0@34-" for n in range(4, 13))
_OWNERS = "o1=1 f1=1.0 o2=0 f2=1.0 o3=0 f3=1.0 o4=0 f4=1.0"
_BLOCKS = " ".join(f"S{n}=1@35- N{n}=0 B{n}=0.0" for n in range(1, 9))

# A field has a default, which gives its type, or is required: `bus`, `int`, `float` or `str`.
# `nan` is a default that depends on other fields. `@34-`, `@-30` or `@34-35` gives the revisions
# that have the field in that place. A field in lower case is not read, and written as its default.
LAYOUTS = {
    "CASE": "IC=0 SBASE=100.0 REV=int XFRRAT=0.0 NXFRAT=0.0 BASFRQ=60.0",
    "GENERAL": "THRSHZ=0.0001",
    "BUS": "I=int NAME='' BASKV=0.0 IDE=1 GL=0.0@-30 BL=0.0@-30 AREA=1 ZONE=1 owner=1@31- VM=1.0 "
    "VA=0.0 nvhi=1.1 nvlo=0.9 evhi=1.1 evlo=0.9",
    "LOAD": "I=bus ID='1' STAT=1 AREA=0 ZONE=0 PL=0.0 QL=0.0 IP=0.0 IQ=0.0 YP=0.0 YQ=0.0 owner=1 "
    "SCALE=1 intrpt=0 DGENP=0.0@34- DGENQ=0.0@34- DGENF=0@34-",
    "FIXED SHUNT": "I=bus ID='1' STAT=1 GL=0.0 BL=0.0",
    "VOLTAGE DROOP CONTROL": "NAME=str STAT=1",
    "GENERATOR": "I=bus ID='1' PG=0.0 QG=0.0 QT=9999.0 QB=-9999.0 VS=1.0 IREG=0 NREG=0@35- "
    "MBASE=nan ZR=0.0 ZX=1.0 RT=0.0 XT=0.0 GTAP=1.0 STAT=1 RMPCT=100.0 PT=9999.0 PB=-9999.0 "
    f"baslod=0@35- {_OWNERS} WMOD=0 WPF=1.0 NREG=0@34-34 DROOPNAME=''@36- NAME=''@36-",
    "SWITCHING DEVICE RATING SET": f"RSETNAM=str desc='' {_RATES}",
    "BRANCH": f"I=bus J=bus CKT='1' R=float X=float B=0.0 NAME=''@34- {_RATES} {_MORE_RATES} "
    f"GI=0.0 BI=0.0 GJ=0.0 BJ=0.0 STAT=1 BP=0@36- met=1 len=0.0 {_OWNERS}",
    "SYSTEM SWITCHING DEVICE": "I=bus J=bus CKT='1' X=0.0001 RSETNAM=''@36- "
    + " ".join(f"RATE{n}=0.0@-35" for n in range(1, 13))
    + " STAT=1 nstat=1 met=1 stype=1 NAME=''",
    "TRANSFORMER": "I=bus J=bus K=0 CKT='1' CW=1 CZ=1 CM=1 MAG1=0.0 MAG2=0.0 nmetr=2 NAME='' "
    f"STAT=1 {_OWNERS} vecgrp='' ZCOD=0@34-",
    "TWO-WINDING IMPEDANCE": "R1-2=0.0 X1-2=float SBASE1-2=nan",
    "THREE-WINDING IMPEDANCE": "R1-2=0.0 X1-2=float SBASE1-2=nan R2-3=0.0 X2-3=float SBASE2-3=nan "
    "R3-1=0.0 X3-1=float SBASE3-1=nan VMSTAR=1.0 ANSTAR=0.0",
    "WINDING": f"WINDV=nan NOMV=0.0 ANG=0.0 {_RATES} {_MORE_RATES} COD=0 CONT=0 NODE=0@35- RMA=1.1 "
    "RMI=0.9 VMA=1.1 VMI=0.9 NTP=33 TAB=0 CR=0.0 CX=0.0 cnxa=0.0 NODE=0@34-34",
    "SECOND WINDING": "WINDV=nan NOMV=0.0",
    "AREA": "I=int isw=0 pdes=0.0 ptol=10.0 NAME=''",
    "TWO-TERMINAL DC": "NAME='' MDC=0 RDC=float SETVL=float VSCHD=float VCMOD=0.0 RCOMP=0.0",
    "CONVERTER": "I=bus NB=int anmx=0.0 ANMN=float RC=float XC=float ebas=0.0 tr=1.0 tap=1.0 "
    "tmx=1.5 tmn=0.51 stp=0.00625 ic=0 nd=0@35- if=0 it=0 id='1' XCAP=0.0",
    "VSC DC LINE": f"NAME='' MDC=1 RDC=0.0 {_OWNERS}",
    "VSC CONVERTER": "I=bus TYPE=int MODE=1 DCSET=float ACSET=1.0 ALOSS=0.0 BLOSS=0.0 MINLOSS=0.0 "
    "SMAX=0.0 IMAX=0.0 pwf=1.0 MAXQ=9999.0 MINQ=-9999.0 IREG=0 NREG=0@35- RMPCT=100.0 NREG=0@34-34",
    "CORRECTION POINT": "I=int T=float RE=float IM=0.0",
    "MULTI-TERMINAL DC": "NAME='' NCONV=int NDCBS=int NDCLN=int MDC=0",
    "MULTI-TERMINAL CONVERTER": "I=int",
    "MULTI-SECTION LINE": "I=int J=int ID='&1'",
    "ZONE": "I=int NAME=''",
    "FACTS DEVICE": "NAME='' I=bus J=0 MODE=1 PDES=0.0 QDES=0.0 VSET=1.0 SHMX=9999.0 trmx=9999.0 "
    "vtmn=0.9 vtmx=1.1 vsmx=1.0 imx=0.0 linx=0.05 RMPCT=100.0@30- owner=1 SET1=0.0 SET2=0.0 "
    "vsref=0 IREG=0 NREG=0@35- mname='' NREG=0@34-34",
    "SWITCHED SHUNT": "I=bus ID='1'@35- MODSW=1 ADJM=0@32- STAT=1@32- VSWHI=1.0 VSWLO=1.0 IREG=0 "
    f"NREG=0@35- RMPCT=100.0@30- RMIDNT='' BINIT=0.0 NAME=''@36- {_BLOCKS} NREG=0@34-34",
    "GNE": "NAME='' MODEL='' NTERM=1 I=int J=0",
    "INDUCTION MACHINE": "I=int ID='1' STAT=1 scode=1 dcode=2 area=0 zone=0 owner=0 name=''@36- "
    "tcode=1 bcode=1 mbase=0.0 ratekv=0.0 pcode=1 PSET=0.0",
    "SUBSTATION": "IS=int NAME='' LATI='' LONG=''",
    "NODE": "NI=int NAME='' I=bus STAT=1",
    "SWITCH": "NI=int NJ=int CKT='1' NAME='' type=1 STAT=1 nstat=1 X=0.0001 RSETNAM=''@36- "
    "RATE1=0.0@-35 RATE2=0.0@-35 RATE3=0.0@-35",
    "TERMINAL": "I=bus NI=int TYPE=str ID='1'",
    "BRANCH TERMINAL": "I=bus NI=int TYPE=str J=int ID='1'",
    "THREE-WINDING TERMINAL": "I=bus NI=int TYPE=str J=int K=int ID='1'",
}  # IREG also stands for the manual's SWREG, VSREG and FCREG.
CHOICES = {  # some writers give 0 for a transformer code that has its default
    "BUS": {"IDE": range(1, 5)},
    "GENERATOR": {"WMOD": range(5)},
    "BRANCH": {"BP": range(2)},
    "TRANSFORMER": {"CW": range(4), "CZ": range(4), "CM": range(3), "STAT": range(5)},
    "WINDING": {"COD": range(-5, 6)},
    "TWO-TERMINAL DC": {"MDC": range(3)},
    "VSC CONVERTER": {"TYPE": range(3), "MODE": range(1, 3)},
    "SWITCHED SHUNT": {"MODSW": range(7)},
}
_REQUIRED = {"bus": int, "int": int, "float": float, "str": str}


class Field(NamedTuple):
    position: int
    name: str
    type: type
    is_bus: bool


class Layout(NamedTuple):
    names: list[str]  # of all that the revision has, in order
    read: list[Field]
    defaults: dict[str, Any]  # of those that are read, in any revision
    unread: dict[str, Any]


@cache
def layout(kind: str, revision: int | None) -> Layout:
    """With no revision, the fields of all."""
    found = Layout([], [], {}, {})
    for entry in LAYOUTS[kind].split():
        name, _, rest = entry.partition("=")
        text, _, revisions = rest.partition("@")
        first, _, last = revisions.partition("-")
        default = None if text in _REQUIRED else nan if text == "nan" else literal_eval(text)
        if default is not None:
            (found.defaults if name.isupper() else found.unread)[name] = default
        if revision is None or int(first or 0) <= revision <= int(last or 99):
            if name.isupper():
                type_ = _REQUIRED.get(text) or type(default)
                found.read.append(Field(len(found.names), name, type_, text == "bus"))
            found.names.append(name)
    return found
