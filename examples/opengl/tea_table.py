"""An ordinary GLUT program: `softcg gl tea_table.py` runs it, and so does `python tea_table.py` with PyOpenGL.

Drag to look around, press the space bar to pause, right-click for a menu, and press Escape to leave.
"""

import math
import sys

from OpenGL.GL import *
from OpenGL.GLU import *
from OpenGL.GLUT import *

GLAZES = {"Cobalt": (0.15, 0.35, 0.85, 1), "Celadon": (0.45, 0.72, 0.58, 1), "Oxblood": (0.65, 0.1, 0.1, 1)}
LAMP = (-3, 7, 4, 1)
view = {"azimuth": 20, "elevation": 24, "glaze": "Cobalt", "turn": 0, "paused": False, "pointer": (0, 0), "time": 0}


def draw_tea_set(in_colour):
    def paint(colour):
        if in_colour:
            glColor4fv(colour)

    glPushMatrix()
    glRotatef(view["turn"], 0, 1, 0)
    paint((0.95, 0.9, 0.78, 1))
    for angle in (35, 155, 275):
        glPushMatrix()
        glRotatef(angle, 0, 1, 0)
        glTranslatef(0, 0.01, 2)
        glRotatef(-90, 1, 0, 0)
        gluDisk(quadric, 0, 0.22, 32, 1)
        gluCylinder(quadric, 0.22, 0.36, 0.45, 32, 2)
        glTranslatef(0, 0, 0.45)
        glutSolidTorus(0.025, 0.36, 8, 32)
        glPopMatrix()
    paint(GLAZES[view["glaze"]])
    glTranslatef(0, 0.79, 0)
    glFrontFace(GL_CW)  # the teapot's faces are wound clockwise
    glutSolidTeapot(1)
    glFrontFace(GL_CCW)
    glPopMatrix()


def draw_table_and_shadows():
    glDisable(GL_LIGHTING)
    glDisable(GL_DEPTH_TEST)
    glEnable(GL_STENCIL_TEST)
    glStencilFunc(GL_ALWAYS, 1, 1)
    glStencilOp(GL_KEEP, GL_KEEP, GL_REPLACE)
    glBegin(GL_TRIANGLE_FAN)
    glColor3f(0.85, 0.66, 0.44)
    glVertex3f(0, 0, 0)
    glColor3f(0.62, 0.42, 0.25)
    for step in range(97):
        glVertex3f(3 * math.sin(step * math.tau / 96), 0, 3 * math.cos(step * math.tau / 96))
    glEnd()

    # The tea set again, flattened onto the table from the lamp. The stencil darkens each pixel once.
    x, y, z, _ = LAMP
    glStencilFunc(GL_EQUAL, 1, 1)
    glStencilOp(GL_KEEP, GL_KEEP, GL_ZERO)
    glEnable(GL_BLEND)
    glColor4f(0.1, 0.05, 0, 0.4)
    glPushMatrix()
    glMultMatrixf([[y, 0, 0, 0], [-x, 0, -z, -1], [0, 0, y, 0], [0, 0, 0, y]])
    draw_tea_set(in_colour=False)
    glPopMatrix()
    glDisable(GL_BLEND)
    glDisable(GL_STENCIL_TEST)


def display():
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT)
    glLoadIdentity()
    gluLookAt(0, 0, 8, 0, 0, 0, 0, 1, 0)
    glRotatef(view["elevation"], 1, 0, 0)
    glRotatef(-view["azimuth"], 0, 1, 0)
    glLightfv(GL_LIGHT0, GL_POSITION, LAMP)
    draw_table_and_shadows()
    glColor3f(0.9, 0.9, 0.9)
    glWindowPos2i(12, 12)
    glutBitmapString(GLUT_BITMAP_HELVETICA_18, view["glaze"].encode())
    glEnable(GL_LIGHTING)
    glEnable(GL_DEPTH_TEST)
    draw_tea_set(in_colour=True)
    glutSwapBuffers()


def reshape(width, height):
    glViewport(0, 0, width, height)
    glMatrixMode(GL_PROJECTION)
    glLoadIdentity()
    gluPerspective(34, width / max(height, 1), 1, 30)
    glMatrixMode(GL_MODELVIEW)


def idle():
    now = glutGet(GLUT_ELAPSED_TIME)
    view["turn"] += 0 if view["paused"] else (now - view["time"]) * 0.09
    view["time"] = now
    glutPostRedisplay()


def press(key, x, y):
    view["paused"] ^= key == b" "
    if key == b"\x1b":
        glutLeaveMainLoop()


def drag(x, y):
    view["azimuth"] -= (x - view["pointer"][0]) / 2
    view["elevation"] = min(max(view["elevation"] + (y - view["pointer"][1]) / 2, 5), 85)
    view["pointer"] = x, y


def choose_glaze(index):
    view["glaze"] = list(GLAZES)[index]
    return 0


glutInit(sys.argv)
glutInitDisplayMode(GLUT_DOUBLE | GLUT_DEPTH | GLUT_STENCIL)
glutInitWindowSize(480, 320)
glutCreateWindow(b"Tea table")
quadric = gluNewQuadric()

glClearColor(0.13, 0.15, 0.19, 1)
glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA)
glEnable(GL_LIGHT0)
glEnable(GL_COLOR_MATERIAL)
glLightModelfv(GL_LIGHT_MODEL_AMBIENT, (0.35, 0.35, 0.35, 1))
glLightModeli(GL_LIGHT_MODEL_TWO_SIDE, 1)
glMaterialfv(GL_FRONT_AND_BACK, GL_SPECULAR, (0.5, 0.5, 0.5, 1))
glMaterialf(GL_FRONT_AND_BACK, GL_SHININESS, 30)

glutCreateMenu(choose_glaze)
for index, name in enumerate(GLAZES):
    glutAddMenuEntry(name.encode(), index)
glutAttachMenu(GLUT_RIGHT_BUTTON)
glutDisplayFunc(display)
glutReshapeFunc(reshape)
glutIdleFunc(idle)
glutKeyboardFunc(press)
glutMouseFunc(lambda button, state, x, y: view.update(pointer=(x, y)))
glutMotionFunc(drag)
glutMainLoop()
