"""A short choice of each pathway's core genes, by their HGNC symbols. No set is complete."""

GENE_SETS = {
    name: tuple(genes.split())
    for name, genes in {
        "Damage sensors": "MRE11 RAD50 NBN RPA1 H2AX MDC1 TP53BP1",
        "Checkpoints": "ATM ATR CHEK1 CHEK2 TP53 MDM2 CDKN1A WEE1 CDC25A CDC25C",
        "Homologous recombination": "BRCA1 BRCA2 RAD51 PALB2 BARD1 BRIP1 RAD51C RAD51D RAD52 BLM",
        "End joining": "XRCC4 XRCC5 XRCC6 PRKDC LIG4",
        "Base excision repair": "PARP1 PARP2 XRCC1 APEX1 POLB OGG1 MUTYH UNG FEN1 LIG3",
        "Nucleotide excision repair": "XPA XPC DDB2 ERCC1 ERCC2 ERCC4 ERCC5",
        "Mismatch repair": "MLH1 MSH2 MSH3 MSH6 PMS2 EXO1",
        "Alkylation repair": "MGMT MPG ALKBH2 ALKBH3",
        "Fanconi anaemia": "FANCA FANCC FANCD2 FANCI",
        "Apoptosis": "CASP3 CASP7 CASP8 CASP9 APAF1 BAX BAK1 BID BCL2 BBC3 PMAIP1 FAS",
    }.items()
}
