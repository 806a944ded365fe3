"""The same questions, put to pyGLFW and to softcg's stand-in on our own X server."""

import importlib.util
import json
import re
import subprocess
import sys

import pytest

PROGRAM = """
import inspect, json, sys, warnings
import glfw, glfw.GLFW

def ask(question):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            answer = eval(question, vars(glfw) | globals())
        except glfw.GLFWError as error:
            answer = "raised", error.error_code
    is_handle = any(word in type(answer).__name__.lower() for word in ("window", "monitor", "cursor"))
    warned = [str(each.message) for each in caught if each.category is glfw.GLFWError]
    return repr((bool(answer) or None) if is_handle else answer), warned

def described(value):
    return list(inspect.signature(value).parameters) if inspect.isfunction(value) and value else None

answers = {
    name: value if isinstance(value, int) else described(value)
    for module in (glfw, glfw.GLFW)
    for name, value in vars(module).items()
    if name[0] != "_" and (isinstance(value, int) or callable(value))
}
answers["before init"] = [ask(each) for each in ("get_time()", "get_monitors()", "get_error()", "get_error()")]
glfw.init()
W, M = glfw.create_window(200, 100, "é", None, None), glfw.get_primary_monitor()
answers |= {f"{number}: {question}": ask(question) for number, question in enumerate(sys.argv[1].split(";"))}
print(json.dumps(answers))
"""
QUESTIONS = """get_version(); init(); swap_interval(1); get_current_context(); window_hint(1234, 1); get_error();
create_window(0, 1, "", None, None); get_video_mode(M)[:2]; len(get_video_modes(M)); get_monitor_pos(M);
get_monitor_workarea(M); get_monitor_physical_size(M); get_monitor_content_scale(M); type(get_monitor_name(M));
get_window_monitor(W); get_key(W, 5); get_key(W, KEY_A); get_mouse_button(W, 9); get_mouse_button(W, 0);
window_should_close(W); set_window_should_close(W, True); window_should_close(W); get_window_user_pointer(W);
set_window_user_pointer(W, [1]); get_window_user_pointer(W); set_clipboard_string(None, "é");
get_clipboard_string(None); [get_key_name(key, 0) for key in (*range(44, 58), 32, 65, 90, 96, 256, 320, 334)];
get_window_title(W); get_window_size(W); get_framebuffer_size(W); get_window_frame_size(W); get_window_opacity(W);
get_window_content_scale(W); joystick_present(0); get_joystick_axes(0)[1]; get_joystick_name(0); get_gamepad_state(0);
joystick_is_gamepad(0); get_timer_frequency(); set_time(-1); set_time(50); round(get_time(), -1);
set_input_mode(W, CURSOR, 3); get_input_mode(W, 7); [get_input_mode(W, CURSOR + each) for each in range(5)];
set_key_callback(W, print); set_key_callback(W, None); get_window_attrib(W, SAMPLES); set_window_attrib(W, VISIBLE, 1);
[get_window_attrib(W, each) for each in (RESIZABLE, VISIBLE, DECORATED, FLOATING, MAXIMIZED, CLIENT_API, DOUBLEBUFFER)];
set_window_attrib(W, RESIZABLE, 0); get_window_attrib(W, RESIZABLE); hide_window(W); get_window_attrib(W, VISIBLE);
show_window(W); make_context_current(W); get_current_context(); extension_supported("GL_ARB_multitexture");
extension_supported("GL_no_such"); create_standard_cursor(3); set_cursor(W, create_standard_cursor(HAND_CURSOR));
set_cursor(W, create_cursor((1, 1, [[(1, 2, 3, 4)]]), 0, 0)); set_window_icon(W, 1, (1, 1, [[(1, 2, 3, 4)]]));
set_window_size_limits(W, 10, 10, 500, 500); set_window_size_limits(W, 10, 10, 5, 5); set_window_aspect_ratio(W, -3, 1);
set_window_opacity(W, 0.5); request_window_attention(W); post_empty_event(); wait_events(); wait_events_timeout(0.01);
set_window_monitor(W, M, 0, 0, 1280, 1024, 60); get_window_monitor(W); set_window_monitor(W, None, 5, 5, 99, 88, 0);
swap_buffers(W); iconify_window(W); restore_window(W); maximize_window(W); poll_events();
window_hint(OPENGL_PROFILE, OPENGL_CORE_PROFILE); create_window(9, 9, "", None, None);
window_hint(CONTEXT_VERSION_MAJOR, 3); window_hint(CONTEXT_VERSION_MINOR, 7); create_window(9, 9, "", None, None);
window_hint(CONTEXT_VERSION_MINOR, 3); get_window_attrib(create_window(9, 9, "", None, None), OPENGL_PROFILE);
setattr(glfw, "ERROR_REPORTING", "raise"); get_key(W, 5); setattr(glfw, "ERROR_REPORTING", {None: "ignore"});
get_key(W, 5); set_error_callback(lambda *error: answers.update(heard=repr(error))); get_key(W, 6);
destroy_window(W); get_current_context(); terminate()"""
UNSUPPORTED = "gamma|procaddress|allocator|vulkanloader|instance|surface|presentation|x11|glx|egl|osmesa"


def test_names_constants_signatures_answers_and_errors_are_pyglfws(with_display, tmp_path):
    if not all(map(importlib.util.find_spec, ["glfw", "pygame"])):
        pytest.skip("glfw or pygame is not installed")
    (script := tmp_path / "script.py").write_text(PROGRAM, encoding="utf-8")
    theirs, ours = (
        json.loads(subprocess.check_output([sys.executable, *runner, script, QUESTIONS], env=with_display, timeout=300))
        for runner in ([], ["-m", "softcg", "gl"])
    )
    theirs.pop("FFI", None)  # which pyGLFW imports where cffi is installed
    assert theirs.keys() - ours.keys() == set()
    for name, answer in theirs.items():
        if not (ours[name] is None and re.search(UNSUPPORTED, name.lower().replace("_", ""))):
            assert ours[name] == answer, name
