# Export: a tagger as an ONNX graph that basf2 can run.


use rule step as onnx_graph with:
    """Export one tagger as an ONNX graph, with its variables and its steering code for basf2."""
    input:
        trained_model=all_upstream("save_model/model.npz"),
        saved_model=given("saved_model"),
        dataset=all_upstream("ingest/dataset"),
        steering=given("steering"),
    output:
        graph=cached("onnx_graph/model.onnx"),
        variables=cached("onnx_graph/variables.txt"),
        steering=cached("onnx_graph/steering.py"),
        check=cached("onnx_graph/check.json"),
